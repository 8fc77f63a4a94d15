#include "cli/target.h"
#include "cli/verbs.h"
#include "runtime-min/foreground.h"
#include "runtime-min/options.h"

bool verb_shell(int argc, char **argv, int *status, struct error *error)
{
    auto_command_options struct command_options options = {.terminal = isatty(STDIN_FILENO)};
    const struct option_row rows[] = {ENVIRONMENT_ROWS(options), {0}};
    const struct usage usage = {"hardtack shell [OPTIONS] ID",
                                "Opens bash, or else sh, on a terminal in a sandbox.", rows,
                                .least_operands = 1, .most_operands = 1};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    struct command command;
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        !command_from_options(&options, &arguments.command, &command, error) ||
        !target_wake(arguments.operands.items[0], &target, error))
        return false;
    while (!foreground_run(&target.sandbox, command, status, error)) {
        if (!target_woke_again(&target, error))
            return false;
    }
    return true;
}
