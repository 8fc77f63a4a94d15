#include "tests/support/unit.h"

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"

static void compares_starts_and_ends(void **state)
{
    (void)state;
    assert_true(text_equal(NULL, NULL));
    assert_false(text_equal("", NULL));
    assert_true(text_ends_with("a.tar", ".tar"));
    assert_false(text_ends_with("tar", ".tar"));
    assert_string_equal(text_after("sha256:ab", "sha256:"), "ab");
    assert_null(text_after("sha", "sha256:"));
}

static void knows_well_formed_utf8(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t length;
    } cases[] = {
        {"a", 1},
        {"\xc3\xa9", 2},
        {"\xe2\x82\xac", 3},
        {"\xf4\x8f\xbf\xbf", 4},
        {"", 0},
        {"\x80", 0},
        {"\xc0\xaf", 0},
        {"\xe2\x82", 0},
        {"\xe0\x9f\xbf", 0},
        {"\xed\xa0\x80", 0},
        {"\xf4\x90\x80\x80", 0},
        {"\xc3(", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(text_character_length(cases[i].text, strlen(cases[i].text)),
                         cases[i].length);
}

static void makes_text_safe_for_a_terminal(void **state)
{
    (void)state;
    static const char input[] = "a\tb\r\n\x1b[2J\xc2\x9b\xff\0\xc3\xa9";
    auto_free char *safe = text_printable(input, sizeof input - 1);
    assert_string_equal(safe, "a\tb\n?[2J???\xc3\xa9");
}

static void suggests_near_misses_only(void **state)
{
    (void)state;
    static const char *const words[] = {"packages", "steps", "start", "env", NULL};
    assert_string_equal(text_nearest("pakcages", words), "packages");
    assert_string_equal(text_nearest("step", words), "steps");
    assert_string_equal(text_nearest("ENV", words), "env");
    assert_null(text_nearest("volumes", words));
    assert_null(text_nearest("", words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compares_starts_and_ends),
        cmocka_unit_test(knows_well_formed_utf8),
        cmocka_unit_test(makes_text_safe_for_a_terminal),
        cmocka_unit_test(suggests_near_misses_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
