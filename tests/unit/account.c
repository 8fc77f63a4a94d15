#include "tests/support/unit.h"

#include "common/base/buffer.h"
#include "common/process/spawn.h"

static const char passwd[] = "root:x:0:0:root:/root:/bin/sh\r\n"
                             "not a record\n"
                             "huge:x:4294967295:1::/:/bin/sh\n"
                             "u:x:1500:1500::/h/u:/bin/sh\n"
                             "short:x:7:8";
static const char group[] = "root:x:0:\nu:x:1500:u\nteam:x:1600:other,u\nnear:x:1700:uu\n";

static void expect(const char *user, const char *expected)
{
    auto_error struct error error = {0};
    auto_account struct account account = {0};
    assert_succeeds(account_parse(user, passwd, group, &account, &error), error);
    auto_buffer struct buffer found = {0};
    buffer_add_format(&found, "%s %u:%u %s", account.name ? account.name : "-", account.uid,
                      account.gid, account.home);
    for (size_t i = 0; i < account.group_count; i++)
        buffer_add_format(&found, " %u", account.groups[i]);
    assert_string_equal(buffer_text(&found), expected);
}

static void finds_users_and_their_groups(void **state)
{
    (void)state;
    expect(NULL, "root 0:0 /root 0");
    expect("u", "u 1500:1500 /h/u 1500 1600");
    expect("1500", "u 1500:1500 /h/u 1500 1600");
    expect("short", "short 7:8 / 8");
}

static void a_named_group_stands_alone(void **state)
{
    (void)state;
    expect("u:near", "u 1500:1700 /h/u 1700");
    expect("u:9", "u 1500:9 /h/u 9");
}

static void numbers_and_root_need_no_record(void **state)
{
    (void)state;
    expect("4242", "- 4242:0 / 0");
    auto_error struct error error = {0};
    auto_account struct account account = {0};
    assert_succeeds(account_parse("root:root", "", "", &account, &error), error);
    assert_int_equal(account.uid, 0);
}

static void refuses_what_is_not_there(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"nobody", "no user 'nobody'"},
                                           {"u:none", "no group 'none'"},
                                           {"huge", "no user"},
                                           {"4294967296", "no user"},
                                           {NULL}};
    for (size_t i = 0; cases[i][0]; i++) {
        auto_error struct error error = {0};
        auto_account struct account account = {0};
        assert_fails_with(account_parse(cases[i][0], passwd, group, &account, &error), error,
                          cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_users_and_their_groups),
        cmocka_unit_test(a_named_group_stands_alone),
        cmocka_unit_test(numbers_and_root_need_no_record),
        cmocka_unit_test(refuses_what_is_not_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
