/* The calls that act on a command that runs: input, signals and the size of its terminal. */
#include <poll.h>
#include <signal.h>

#include "common/base/base64.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "server/envd/process/failure.h"
#include "server/envd/process/list.h"
#include "server/envd/process/service.h"
#include "server/envd/process/terminal.h"

/* While a command does not read, this is how often its writer is checked to be still there. */
#define WRITER_CHECK_MS 200
/* A killed command is gone in milliseconds, unless it is stuck in the kernel. */
#define DEATH_WAIT_MS 2000

static bool await_result(const struct request *request, struct call *call, uint64_t deadline_ms,
                         struct error *error)
{
    struct frame frame = {0};
    while (frame.type != FRAME_RESULT) {
        if (!request_receive(request, call, deadline_ms, &frame, error))
            return fail_process_call(error);
    }
    if (fields_hold_no_error(frame.payload, error))
        return true;
    if (error->code == EPIPE)
        return fail_as(error, ERROR_USAGE,
                       "the command's stdin is closed; start it with stdin on to send it input");
    if (error->code == ENOTTY || error->code == EBADF)
        return fail_as(error, ERROR_USAGE, "the command has no terminal");
    return fail_process_call(error);
}

static bool ask(const struct request *request, enum operation operation,
                const struct buffer *fields, uint64_t deadline_ms, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    if (!call_open(&request->hosted.sandbox, operation, fields, &call, error))
        return fail_process_call(error);
    return await_result(request, &call, deadline_ms, error);
}

/* It stops early if the operation has ended or the client has gone, which the next wait tells. */
static void send_input(const struct request *request, struct call *call, const struct buffer *bytes)
{
    CLEANUP(queue_clear) struct queue outgoing = {0};
    queue_add_data(&outgoing, bytes->data, bytes->size);
    queue_add_frame(&outgoing, 0, FRAME_END, NULL, 0);
    while (queue_send(&outgoing, call->fd) && queue_size(&outgoing) > 0 &&
           !request_is_abandoned(request))
        poll(&(struct pollfd){.fd = call->fd, .events = POLLOUT}, 1, WRITER_CHECK_MS);
}

static bool feed(struct request *request, json_t *message, const struct buffer *bytes,
                 uint64_t flags, struct error *error)
{
    auto_buffer struct buffer fields = {0};
    auto_call struct call call = CALL_INIT;
    if (!process_select(request, message, &fields, error))
        return false;
    fields_add_number(&fields, FIELD_FLAGS, flags);
    if (!call_open(&request->hosted.sandbox, OPERATION_INPUT, &fields, &call, error))
        return fail_process_call(error);
    send_input(request, &call, bytes);
    return await_result(request, &call, 0, error) && reply_json(request, 200, json_object());
}

bool process_send_input(struct request *request, struct error *error)
{
    json_auto_t *message = NULL;
    json_t *input = NULL;
    const char *text = NULL;
    auto_buffer struct buffer bytes = {0};
    if (!request_json(request, &message, error) ||
        !member_object(message, "input", &input, error) ||
        !member_text(input, "stdin", &text, error) || !member_text(input, "pty", &text, error))
        return false;
    if (!text)
        return fail_as(error, ERROR_USAGE, "'input' must hold 'stdin' or 'pty'");
    return base64_decode(text, &bytes, error) &&
           feed(request, message, &bytes, PROCESS_KEEP_INPUT, error);
}

bool process_close_stdin(struct request *request, struct error *error)
{
    json_auto_t *message = NULL;
    return request_json(request, &message, error) &&
           feed(request, message, &(struct buffer){0}, 0, error);
}

bool process_stream_input(struct request *request, struct error *error)
{
    (void)request;
    return fail_unsupported(error, "StreamInput; SendInput does the same for one message");
}

/* Protobuf's JSON gives an enum by its name or its number. */
static bool read_signal(json_t *value, int *number, struct error *error)
{
    if (text_equal(json_string_value(value), "SIGNAL_SIGKILL") ||
        json_integer_value(value) == SIGKILL)
        *number = SIGKILL;
    else if (text_equal(json_string_value(value), "SIGNAL_SIGTERM") ||
             json_integer_value(value) == SIGTERM)
        *number = SIGTERM;
    else
        return fail_as(error, ERROR_USAGE, "'signal' must be SIGNAL_SIGKILL or SIGNAL_SIGTERM");
    return true;
}

bool process_send_signal(struct request *request, struct error *error)
{
    json_auto_t *message = NULL;
    auto_buffer struct buffer fields = {0};
    int number = 0;
    if (!request_json(request, &message, error) ||
        !read_signal(json_object_get(message, "signal"), &number, error) ||
        !process_select(request, message, &fields, error))
        return false;
    fields_add_number(&fields, FIELD_SIGNAL, (uint64_t)number);
    if (!ask(request, OPERATION_SIGNAL, &fields, 0, error))
        return false;
    /* So that the client's next call finds it gone. */
    auto_error struct error ignored = {0};
    fields_add_number(&fields, FIELD_FLAGS, PROCESS_NO_OUTPUT);
    if (number == SIGKILL)
        ask(request, OPERATION_ATTACH, &fields, monotonic_ms() + DEATH_WAIT_MS, &ignored);
    return reply_json(request, 200, json_object());
}

bool process_update(struct request *request, struct error *error)
{
    json_auto_t *message = NULL;
    auto_buffer struct buffer fields = {0};
    json_t *pty = NULL;
    uint64_t rows = 0;
    uint64_t columns = 0;
    if (!request_json(request, &message, error) || !member_object(message, "pty", &pty, error) ||
        !terminal_size_read(pty, &rows, &columns, error) ||
        !process_select(request, message, &fields, error))
        return false;
    if (!pty)
        return fail_as(error, ERROR_USAGE, "'pty' must give the new size");
    fields_add_number(&fields, FIELD_ROWS, rows);
    fields_add_number(&fields, FIELD_COLUMNS, columns);
    return ask(request, OPERATION_RESIZE, &fields, 0, error) &&
           reply_json(request, 200, json_object());
}
