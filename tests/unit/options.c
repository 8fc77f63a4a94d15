#include "tests/support/unit.h"

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/process/options.h"

/* Gives the error, or all that was read. */
static char *parse(const char *line, bool takes_command)
{
    bool terminal = false;
    const char *user = "";
    auto_list struct list env = {0};
    const struct option_row rows[] = {{"tty", 't', .flag = &terminal},
                                      {"user", 'u', "USER", .text = &user},
                                      {"env", 'e', "K=V", .list = &env},
                                      {0}};
    const struct usage usage = {"verb REF", "", rows, 1, 1, takes_command};
    auto_list struct list words = {0};
    list_add(&words, "verb");
    list_add_split(&words, line, " ");

    auto_error struct error error = {0};
    auto_arguments struct arguments arguments = {0};
    struct buffer result = {0};
    if (!options_parse(&usage, (int)words.count, words.items, &arguments, &error)) {
        assert_int_equal(error.kind, ERROR_USAGE);
        buffer_add_text(&result, error.message);
        return buffer_take_text(&result);
    }
    auto_free char *pairs = list_join(&env, ",");
    auto_free char *command = list_join(&arguments.command, ",");
    buffer_add_format(&result, "%d|%s|%s|%s|%s", terminal, user, pairs, arguments.operands.items[0],
                      command);
    return buffer_take_text(&result);
}

static void expect(const char *line, bool takes_command, const char *expected)
{
    auto_free char *result = parse(line, takes_command);
    assert_string_equal(result, expected);
}

static void reads_every_spelling(void **state)
{
    (void)state;
    expect("ref", false, "0|||ref|");
    expect("-tu me ref", false, "1|me||ref|");
    expect("ref -ume --tty", false, "1|me||ref|");
    expect("--env=A=1 -e B=2 --env -x ref", false, "0||A=1,B=2,-x|ref|");
    expect("-- -ref", false, "0|||-ref|");
    expect("-", false, "0|||-|");
}

static void leaves_a_command_its_options(void **state)
{
    (void)state;
    expect("ref -t -- ls -u --help", true, "1|||ref|ls,-u,--help");
    expect("ref ls -t -- x", true, "0|||ref|ls,-t,--,x");
    expect("-- ls", true, "an argument is missing");
}

static void names_each_mistake(void **state)
{
    (void)state;
    expect("", false, "an argument is missing");
    expect("a b", false, "unexpected argument 'b'");
    expect("ref --usr me", false, "unknown option --usr; did you mean --user?");
    expect("ref -tx", false, "unknown option -x");
    expect("ref --tty=yes", false, "--tty takes no value");
    expect("ref -u", false, "--user needs a value: USER");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_spelling),
        cmocka_unit_test(leaves_a_command_its_options),
        cmocka_unit_test(names_each_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
