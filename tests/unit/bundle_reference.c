#include "tests/support/unit.h"

#include "bundle/format/reference.h"
#include "common/base/memory.h"

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void each_form_has_one_spelling(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        const char *spelling;
        const char *host;
    } cases[] = {
        {"python", "python:latest"},
        {"my.app:3.12_A-b", "my.app:3.12_A-b"},
        {"team/a__b--c", "team/a__b--c:latest"},
        {DIGEST, DIGEST},
        {"localhost/app", "localhost/app:latest", "localhost"},
        {"registry:5000/a/b:1", "registry:5000/a/b:1", "registry:5000"},
        {"[::1]:5000/app", "[::1]:5000/app:latest", "[::1]:5000"},
        {"example.com/app:1@" DIGEST, "example.com/app@" DIGEST, "example.com"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_reference struct reference reference = {0};
        assert_succeeds(reference_parse(cases[i].text, &reference, &error), error);
        auto_free char *spelling = reference_text(&reference);
        assert_string_equal(spelling, cases[i].spelling);
        assert_string_equal(reference.host ?: "", cases[i].host ?: "");
        assert_int_equal(reference_is_remote(cases[i].text), cases[i].host != NULL);
    }
}

static void anything_else_is_bad_usage(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",     "Python",  "a b",   "../a",         "./a",          "/a",        "a/",
        "a//b", "a..b",    "a___b", "-a",           "a:",           "a:-b",      "a:b:c",
        "a@",   "a@md5:0", "a\nb",  "example.com/", "a.b:port/app", "u@a.b/app", "[::1/app",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_reference struct reference reference = {0};
        if (reference_parse(cases[i], &reference, &error))
            fail_msg("'%s' was accepted", cases[i]);
        assert_int_equal(error.kind, ERROR_USAGE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_has_one_spelling),
        cmocka_unit_test(anything_else_is_bad_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
