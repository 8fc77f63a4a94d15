#include "snapshotter/narrower.h"

#include "common/base/text.h"
#include "tests/support/unit.h"

static struct network_setting setting_of(const char *allow, const char *deny)
{
    struct network_setting setting = {.mode = text_equal(allow, "none")       ? NETWORK_NONE
                                              : text_equal(allow, "internet") ? NETWORK_INTERNET
                                                                              : NETWORK_ALLOW};
    if (setting.mode == NETWORK_ALLOW)
        list_add_split(&setting.allow, allow, ",");
    if (deny)
        list_add_split(&setting.deny, deny, ",");
    return setting;
}

static void only_what_both_allow_is_left(void **state)
{
    (void)state;
    /* The rules of each side, the first side's denials, and the result's rules and denials. */
    static const char *const cases[][5] = {
        {"none", "internet", NULL, "none"},
        {"a.test", "none", NULL, "none"},
        {"internet", "internet", NULL, "internet"},
        {"a.test", "b.test", NULL, "none"},
        {"a.test,b.test", "internet", NULL, "a.test,b.test"},
        {"*.a.test", "x.a.test,*.y.a.test,a.test,xa.test", NULL, "x.a.test,*.y.a.test"},
        {"a.test:80-90", "a.test:85-99,a.test:443", NULL, "a.test:85-90"},
        {"internet:443", "a.test", NULL, "a.test:443"},
        {"192.0.2.0/24", "192.0.2.7:80,198.51.100.0/24,a.test", NULL, "192.0.2.7:80"},
        {"internet", "internet", "192.0.2.0/24", "internet", "192.0.2.0/24"},
        {"internet", "192.0.2.7", "192.0.2.0/24", "192.0.2.7", "!192.0.2.0/24"},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *const *row = cases[i / 2];
        auto_error struct error error = {0};
        auto_network_setting struct network_setting one = setting_of(row[0], row[2]);
        auto_network_setting struct network_setting other = setting_of(row[1], NULL);
        auto_network_setting struct network_setting expected = setting_of(row[3], row[4]);
        auto_network_setting struct network_setting both = {0};
        assert_true(network_narrower(i % 2 ? &other : &one, i % 2 ? &one : &other, &both, &error));
        json_auto_t *got = network_setting_to_json(&both);
        json_auto_t *wanted = network_setting_to_json(&expected);
        assert_true(json_equal(got, wanted));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_what_both_allow_is_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
