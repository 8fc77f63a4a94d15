#include <inttypes.h>
#include <stdio.h>

#include "cli/target.h"
#include "cli/verbs.h"
#include "runtime-min/foreground.h"
#include "runtime-min/options.h"

static bool leave_running(const struct sandbox *sandbox, struct command command, bool keep_input,
                          int *status, struct error *error)
{
    command.flags |= PROCESS_DETACH | (keep_input ? PROCESS_KEEP_INPUT : 0);
    auto_buffer struct buffer request = {0};
    auto_call struct call call = CALL_INIT;
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    command_encode(&command, &request);
    if (!call_open(sandbox, OPERATION_EXEC, &request, &call, error) ||
        !call_capture(&call, &capture, &outcome, error))
        return false;
    *status = outcome.failure.message ? outcome.status : 0;
    if (outcome.failure.message)
        error_print(&outcome.failure);
    else
        printf("%" PRIu64 "\n", outcome.pid);
    return true;
}

bool verb_exec(int argc, char **argv, int *status, struct error *error)
{
    auto_command_options struct command_options options = {0};
    bool detach = false;
    const struct option_row rows[] = {
        COMMAND_ROWS(options),
        {"detach", 'd', NULL, "leave it running, and print its pid for `attach`", .flag = &detach},
        {0},
    };
    const struct usage usage = {
        "hardtack exec [OPTIONS] ID [-- COMMAND...]",
        "Runs a command in a sandbox, which is resumed first if it is paused. With no command, it\n"
        "opens a shell. It exits as `hardtack run` does. The command outlives this program.",
        rows,
        .least_operands = 1,
        .most_operands = 1,
        .takes_command = true};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    struct command command;
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        !command_from_options(&options, &arguments.command, &command, error) ||
        !target_wake(arguments.operands.items[0], &target, error))
        return false;
    while (detach ? !leave_running(&target.sandbox, command, options.interactive, status, error)
                  : !foreground_run(&target.sandbox, command, status, error)) {
        if (!target_woke_again(&target, error))
            return false;
    }
    return true;
}
