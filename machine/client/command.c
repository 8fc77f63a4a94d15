#include "machine/client/command.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/process/spawn.h"

#define MESSAGES_KEPT (16 * KIB)
#define MESSAGE_LINES_SHOWN 30

void outcome_clear(struct outcome *outcome)
{
    error_clear(&outcome->failure);
}

void capture_clear(struct capture *capture)
{
    buffer_clear(&capture->output);
    buffer_clear(&capture->messages);
}

static void add_unless_zero(struct buffer *request, int tag, uint64_t number)
{
    if (number != 0)
        fields_add_number(request, tag, number);
}

void command_encode(const struct command *command, struct buffer *request)
{
    fields_add_list(request, FIELD_ARGUMENT, command->argv);
    fields_add_list(request, FIELD_ENV, command->env);
    fields_add_text(request, FIELD_USER, command->user);
    fields_add_text(request, FIELD_PATH, command->workdir);
    fields_add_text(request, FIELD_TAG, command->tag);
    add_unless_zero(request, FIELD_TIMEOUT, command->timeout_ms);
    add_unless_zero(request, FIELD_FLAGS, command->flags);
    add_unless_zero(request, FIELD_TOKEN, command->token);
    add_unless_zero(request, FIELD_ROWS, command->rows);
    add_unless_zero(request, FIELD_COLUMNS, command->columns);
}

bool outcome_read(struct reader result, struct outcome *outcome, struct error *error)
{
    outcome->pid = field_number(result, FIELD_PID, 0);
    if (outcome->pid == 0)
        return fields_hold_no_error(result, error) && fail(error, "the sandbox gave no status");
    fields_hold_no_error(result, &outcome->failure);
    uint64_t status = field_number(result, FIELD_STATUS, UINT64_MAX);
    outcome->flags = field_number(result, FIELD_FLAGS, 0);
    outcome->ended = status != UINT64_MAX;
    outcome->status = outcome->ended ? (int)(status & UINT8_MAX) : 0;
    if (outcome->ended && (outcome->flags & PROCESS_TIMED_OUT))
        outcome->status = EXIT_TIMED_OUT;
    return true;
}

char *outcome_describe(const struct outcome *outcome)
{
    if (outcome->failure.message)
        return text_format("could not be run (status %d): %s", outcome->status,
                           outcome->failure.message);
    if (outcome->flags & PROCESS_TIMED_OUT)
        return text_copy("timed out");
    if (outcome->flags & PROCESS_OUT_OF_MEMORY)
        return text_copy("was killed, as the sandbox ran out of memory (see machine.memory)");
    return text_format("ended with status %d", outcome->status);
}

bool call_capture(struct call *call, struct capture *capture, struct outcome *outcome,
                  struct error *error)
{
    for (struct frame frame; call_receive(call, &frame, error);) {
        const char *data = (const char *)frame.payload.next;
        size_t size = frame.payload.left;
        if (frame.type == FRAME_RESULT)
            return outcome_read(frame.payload, outcome, error);
        if (frame.type == FRAME_DATA)
            buffer_add(&capture->output, data,
                       smaller(size, CAPTURED_OUTPUT_MAX - capture->output.size));
        if (frame.type != FRAME_DATA && frame.type != FRAME_ERROR_DATA)
            continue;
        buffer_add_tail(&capture->messages, data, size, MESSAGES_KEPT);
        if (capture->task)
            task_output(capture->task, data, size);
    }
    return false;
}

bool command_capture(const struct sandbox *sandbox, const struct command *command,
                     struct capture *capture, struct outcome *outcome, struct error *error)
{
    auto_buffer struct buffer request = {0};
    auto_call struct call call = CALL_INIT;
    auto_error struct error ignored = {0};
    command_encode(command, &request);
    if (!call_open(sandbox, OPERATION_EXEC, &request, &call, error))
        return false;
    call_send(&call, FRAME_END, NULL, 0, &ignored);
    /* The machine may still be starting, which the command's own time does not count. */
    if (command->timeout_ms > 0)
        call.deadline_ms = monotonic_ms() + command->timeout_ms + 12 * TIMEOUT_GRACE_MS;
    return call_capture(&call, capture, outcome, error);
}

bool fail_command(struct error *error, const char *what, const struct list *argv,
                  const struct outcome *outcome, const struct capture *capture)
{
    auto_free char *shown = command_show(argv);
    auto_free char *ending = outcome_describe(outcome);
    error_set(error, ERROR_FAILURE, "%s %s", what, ending);
    error_add_detail(error, "the command", shown);
    error_add_detail(error, "its last output",
                     buffer_last_lines(&capture->messages, MESSAGE_LINES_SHOWN));
    return false;
}

bool command_must_succeed(const struct sandbox *sandbox, const struct command *command,
                          const char *what, struct task *task, struct error *error)
{
    auto_capture struct capture capture = {.task = task};
    auto_outcome struct outcome outcome = {0};
    return command_capture(sandbox, command, &capture, &outcome, error) &&
           (outcome.status == 0 || fail_command(error, what, command->argv, &outcome, &capture));
}
