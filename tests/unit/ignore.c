#include "tests/support/unit.h"

#include <fnmatch.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/files/path.h"
#include "spec/ignore.h"

static void patterns_follow_dockers_rules(void **state)
{
    (void)state;
    static const char mixed[] = "**/tmp/\n*.log\nout\n!out/keep\n";
    static const struct {
        const char *file, *path;
        bool excluded;
    } rows[] = {
        {mixed, "x/tmp/f", true},
        {mixed, "tmp", true},
        {mixed, "a.log", true},
        {mixed, "x/b.log", false},
        {mixed, "out/keep", false},
        {mixed, "out/keep/inner", false},
        {mixed, "out/drop", true},
        {"*", ".hidden", true},
        {"*", ".", false},
        {"*/temp*", "a/temporary", true},
        {"*/temp*", "a/b/temporary", false},
        {"/a/./b/../c", "a/c", true},
        {"a/**", "a", false},
        {"a/**", "a/b/c", true},
        {"a/**/z", "a/z", true},
        {"a/**/z", "a/b/c/z/d", true},
        {"**/a/b", "a/a/b", true},
        {"**.o", "x/y/a.o", true},
        {"a**z", "ab/c/dz", true},
        {"!a\na", "a", true},
        {"# a\n #b", "#b", true},
        {"#a", "#a", false},
        {"\xef\xbb\xbf a \r\n", "a", true},
        {"caf?", "café", true},
        {"[à-ü]", "é", true},
        {"\\*", "a", false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        auto_error struct error error = {0};
        auto_ignore struct ignore ignore = {0};
        assert_succeeds(ignore_parse("file", rows[i].file, &ignore, &error), error);
        if (ignore_excludes(&ignore, rows[i].path) != rows[i].excluded)
            fail_msg("'%s' is wrong about %s", rows[i].file, rows[i].path);
    }
}

static void only_folders_with_exceptions_are_entered(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_ignore struct ignore ignore = {0};
    assert_succeeds(ignore_parse("file", "*\n!src/*/keep\n!lib/**/a", &ignore, &error), error);
    assert_true(ignore_reaches_into(&ignore, "src/x"));
    assert_true(ignore_reaches_into(&ignore, "lib/x/y/z"));
    assert_false(ignore_reaches_into(&ignore, "src/x/y"));
    assert_false(ignore_reaches_into(&ignore, "node_modules"));
    assert_fails_with(ignore_parse("file", "a\n!", &ignore, &error), error, "file:2:1");
}

static void wildcards_agree_with_fnmatch(void **state)
{
    (void)state;
    static const char *const pieces[] = {"a", "b", "*", "?", "[a-b]", "[^a]", "\\*", "."};
    unsigned seed = 1;
    for (size_t round = 0; round < 100000; round++) {
        char pattern[32] = "";
        char name[8] = "";
        char *end = pattern;
        for (int count = rand_r(&seed) % 6; count > 0; count--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % COUNT_OF(pieces)]);
        for (int count = rand_r(&seed) % 6; count > 0; count--)
            name[count - 1] = "ab*."[rand_r(&seed) % 4];
        if (wildcard_matches(pattern, name) != (fnmatch(pattern, name, 0) == 0))
            fail_msg("'%s' is wrong about '%s'", pattern, name);
    }
}

static void paths_are_cleaned_as_text(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"", "."},       {"a//b/./", "a/b"},  {"a/..", "."},         {"../a/../..", "../.."},
        {"/../a", "/a"}, {"/a/b/../..", "/"}, {"a/../../b", "../b"}, {"..a/...", "..a/..."},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        auto_free char *clean = path_clean(rows[i][0]);
        assert_string_equal(clean, rows[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_follow_dockers_rules),
        cmocka_unit_test(only_folders_with_exceptions_are_entered),
        cmocka_unit_test(wildcards_agree_with_fnmatch),
        cmocka_unit_test(paths_are_cleaned_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
