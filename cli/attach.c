#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/target.h"
#include "cli/verbs.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "runtime-min/foreground.h"

/* Far more than the agent's list can be, or can take. */
#define LIST_SIZE_MAX (32 * MIB)
#define LIST_TIMEOUT_MS 60000

static json_t *describe(struct reader event)
{
    auto_list struct list argv = {0};
    field_list(event, FIELD_ARGUMENT, &argv);
    auto_free char *shown = command_show(&argv);
    uint64_t status = field_number(event, FIELD_STATUS, UINT64_MAX);
    return json_pack("{sI so so}", "pid",
                     (json_int_t)(field_number(event, FIELD_PID, 0) & INT32_MAX), "status",
                     status == UINT64_MAX ? json_null() : json_integer((uint8_t)status), "command",
                     json_from_text(shown));
}

static void print_table(json_t *commands)
{
    printf("%-8s %-10s %s\n", "PID", "STATE", "COMMAND");
    size_t index = 0;
    json_t *command = NULL;
    json_array_foreach(commands, index, command) {
        const char *line = json_string_value(json_object_get(command, "command"));
        auto_free char *shown = text_printable(line, strcspn(line, "\n"));
        json_t *status = json_object_get(command, "status");
        auto_free char *state = json_is_null(status)
                                    ? text_copy("running")
                                    : text_format("ended %d", (int)json_integer_value(status));
        printf("%-8d %-10s %s\n", (int)json_integer_value(json_object_get(command, "pid")), state,
               shown);
    }
}

static bool list_commands(const struct sandbox *sandbox, bool json, struct error *error)
{
    json_auto_t *commands = json_array();
    auto_call struct call call = CALL_INIT;
    struct frame frame = {0};
    size_t size = 0;
    call.deadline_ms = monotonic_ms() + LIST_TIMEOUT_MS;
    if (!call_open(sandbox, OPERATION_PROCESSES, NULL, &call, error))
        return false;
    while (frame.type != FRAME_RESULT) {
        if (!call_receive(&call, &frame, error) || !fields_hold_no_error(frame.payload, error))
            return false;
        if ((size += KIB + frame.payload.left) > LIST_SIZE_MAX)
            return fail(error, "the sandbox lists too many commands");
        if (frame.type == FRAME_EVENT)
            json_array_insert_new(commands, 0, describe(frame.payload));
    }
    if (json)
        json_print(commands);
    else
        print_table(commands);
    return true;
}

bool verb_attach(int argc, char **argv, int *status, struct error *error)
{
    bool unread = false;
    bool ends_input = false;
    bool json = false;
    const struct option_row rows[] = {
        {"new", 0, NULL, "leave out the output that has been read before", .flag = &unread},
        {"interactive", 'i', NULL, "end its input when ours ends", .flag = &ends_input},
        {"json", 0, NULL, "print the list as JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        "hardtack attach [OPTIONS] ID [PID]",
        "Follows a command that was detached or lost its client, from the start of its output, "
        "and\n"
        "exits with its status. With no PID, it lists the commands that can be followed.",
        rows, .least_operands = 1, .most_operands = 2};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    uint64_t pid = 0;
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        (arguments.operands.count > 1 &&
         !parse_number(arguments.operands.items[1], 1, INT32_MAX, &pid, error)) ||
        !target_wake(arguments.operands.items[0], &target, error))
        return false;
    return pid == 0 ? list_commands(&target.sandbox, json, error)
                    : foreground_attach(&target.sandbox, pid,
                                        (unread ? PROCESS_UNREAD : 0) |
                                            (ends_input ? PROCESS_END_INPUT : 0),
                                        status, error);
}
