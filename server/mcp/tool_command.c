#include <poll.h>
#include <signal.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/process/spawn.h"
#include "server/mcp/tools.h"

/* An operation that is sent to while it is read from, so that neither side can block the other. */
struct exchange {
    struct call call;
    struct queue unsent;
    uint64_t deadline_ms; /* monotonic */
};

/* The code is ETIMEDOUT past the deadline, and ECANCELED once the call is cancelled. */
static bool exchange_receive(const struct work *work, struct exchange *exchange,
                             struct frame *frame, struct error *error)
{
    struct call *call = &exchange->call;
    while (!call_take_frame(call, frame)) {
        /* If it takes no more, the operation has ended, and says why. */
        if (!queue_send(&exchange->unsent, call->fd))
            queue_clear(&exchange->unsent);
        short events = queue_size(&exchange->unsent) > 0 ? POLLIN | POLLOUT : POLLIN;
        struct pollfd watched[] = {{work->cancel, POLLIN}, {call->fd, events}};
        int patience_ms = ms_until(exchange->deadline_ms);
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), patience_ms)) < 0)
            return fail_errno(error, "cannot wait for the sandbox");
        if (watched[0].revents || patience_ms == 0) {
            errno = watched[0].revents ? ECANCELED : ETIMEDOUT;
            return fail_errno(error, "the sandbox has not finished");
        }
        if ((watched[1].revents & ~POLLOUT) && !queue_read(&call->incoming, call->fd))
            return fail(error, "the sandbox's supervisor has ended");
    }
    return true;
}

static void exchange_close(struct exchange *exchange)
{
    call_close(&exchange->call);
    queue_clear(&exchange->unsent);
}

static void kill_command(const struct work *work, uint64_t token)
{
    struct sandbox sandbox = work->sandbox;
    auto_buffer struct buffer fields = {0};
    auto_error struct error ignored = {0};
    sandbox.patience_ms = TIMEOUT_GRACE_MS;
    fields_add_number(&fields, FIELD_TOKEN, token);
    fields_add_number(&fields, FIELD_SIGNAL, SIGKILL);
    sandbox_ask(&sandbox, OPERATION_SIGNAL, &fields, NULL, &ignored);
}

static bool collect(struct work *work, struct exchange *exchange, struct outcome *outcome,
                    struct error *error)
{
    auto_excerpt struct excerpt output = {work->session->output_limit};
    auto_excerpt struct excerpt messages = {work->session->output_limit};
    struct frame frame = {0};
    exchange->call.notices = NOTICES_PASSED;
    while (frame.type != FRAME_RESULT && exchange_receive(work, exchange, &frame, error)) {
        if (frame.type == FRAME_NOTICE)
            result_add_format(&work->result, "[%.*s]", (int)frame.payload.left,
                              (const char *)frame.payload.next);
        if (frame.type == FRAME_DATA || frame.type == FRAME_ERROR_DATA)
            excerpt_add(frame.type == FRAME_DATA ? &output : &messages, frame.payload.next,
                        frame.payload.left);
    }
    result_add_excerpt(&work->result, NULL, &output);
    result_add_excerpt(&work->result, "stderr", &messages);
    return !error->message && outcome_read(frame.payload, outcome, error);
}

static bool report(struct work *work, const struct command *command, const struct outcome *outcome,
                   struct error *error)
{
    if (outcome->failure.message)
        return fail_as(error, outcome->status == EXIT_NOT_FOUND ? ERROR_NOT_FOUND : ERROR_FAILURE,
                       "%s", outcome->failure.message);
    work->result.is_error = outcome->status != 0;
    if (outcome->flags & PROCESS_TIMED_OUT)
        result_add_format(&work->result, "[killed after %ju s; timeout_seconds allows more]",
                          (uintmax_t)(command->timeout_ms / 1000));
    else if (outcome->flags & PROCESS_OUT_OF_MEMORY)
        result_add_format(&work->result, "[killed, as the sandbox ran out of memory]");
    else if (outcome->status != 0)
        result_add_format(&work->result, "[exit status %d]", outcome->status);
    return true;
}

bool work_run(struct work *work, const struct list *argv, struct reader input, struct error *error)
{
    const char *folder = work_text(work, "cwd", "");
    struct command command = {.argv = argv,
                              .workdir = *folder ? folder : NULL,
                              .timeout_ms =
                                  1000 * work_number(work, "timeout_seconds", RUN_TIMEOUT_SECONDS)};
    random_fill(&command.token, sizeof command.token);
    auto_buffer struct buffer request = {0};
    CLEANUP(exchange_close)
    struct exchange exchange = {CALL_INIT, .deadline_ms = monotonic_ms() + command.timeout_ms +
                                                          TIMEOUT_GRACE_MS};
    auto_outcome struct outcome outcome = {0};
    command_encode(&command, &request);
    queue_add_data(&exchange.unsent, (const char *)input.next, input.left);
    queue_add_frame(&exchange.unsent, 0, FRAME_END, NULL, 0);
    if (!call_open(&work->sandbox, OPERATION_EXEC, &request, &exchange.call, error))
        return false;
    if (collect(work, &exchange, &outcome, error))
        return report(work, &command, &outcome, error);
    if (error->code == ECANCELED)
        kill_command(work, command.token);
    return false;
}

static bool run_with(struct work *work, const char *shell, const char *script, struct reader input,
                     struct error *error)
{
    auto_list struct list argv = {0};
    list_add_each(&argv, shell, "-c", "--", script, NULL);
    error_clear(error);
    return work_run(work, &argv, input, error);
}

bool work_run_shell(struct work *work, const char *script, struct reader input, struct error *error)
{
    return run_with(work, "bash", script, input, error) ||
           (error->kind == ERROR_NOT_FOUND && run_with(work, "/bin/sh", script, input, error));
}

bool tool_run_command(struct work *work, struct error *error)
{
    return work_open(work, error) &&
           work_run_shell(work, work_text(work, "command", ""), work_data(work, "stdin"), error);
}
