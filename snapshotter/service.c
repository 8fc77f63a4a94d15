#include "snapshotter/service.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "machine/client/command.h"

/* With no `ready`, the start command has to live this long. */
#define SURVIVAL_MS 1000
#define ON_RESTORE_TIMEOUT_MS 300000
#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 250
#define PEEK_TIMEOUT_MS 60000
#define OUTPUT_LINES_SHOWN 30
#define STATUS_LINE_SIZE (sizeof "HTTP/1.1 200" - 1)

static bool peek(const struct sandbox *sandbox, uint64_t flags, struct capture *capture,
                 struct outcome *outcome, struct error *error)
{
    auto_buffer struct buffer request = {0};
    auto_call struct call call = CALL_INIT;
    fields_add_number(&request, FIELD_TOKEN, START_TOKEN);
    fields_add_number(&request, FIELD_FLAGS, PROCESS_PEEK | flags);
    call.deadline_ms = monotonic_ms() + PEEK_TIMEOUT_MS;
    return call_open(sandbox, OPERATION_ATTACH, &request, &call, error) &&
           call_capture(&call, capture, outcome, error);
}

bool service_check(const struct sandbox *sandbox, const struct settings *settings,
                   struct error *error)
{
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    if (settings->start.count == 0)
        return true;
    if (!peek(sandbox, PROCESS_NO_OUTPUT, &capture, &outcome, error))
        return false;
    /* One that makes itself a daemon ends with 0, and only `ready` can tell whether that lives. */
    if (!outcome.ended || (outcome.status == 0 && settings->ready.kind != READY_UNSET))
        return true;
    if (!peek(sandbox, 0, &capture, &outcome, error))
        return false;
    fail_command(error, "the start command", &settings->start, &outcome, &capture);
    if (outcome.status == 0)
        error_set_hint(
            error, "keep it in the foreground, or say with `ready:` how to tell that it runs; if "
                   "it is not meant to stay, drop it with `start: []` (CMD [] in a Dockerfile)");
    return false;
}

static bool connect_to_port(const struct sandbox *sandbox, uint64_t port, struct call *call,
                            struct error *error)
{
    auto_buffer struct buffer request = {0};
    fields_add_number(&request, FIELD_PORT, port);
    struct frame frame;
    return call_open(sandbox, OPERATION_CONNECT, &request, call, error) &&
           call_receive(call, &frame, error) && fields_hold_no_error(frame.payload, error);
}

/* Whatever host the URL names, it is the sandbox's own port that is asked. */
static bool fetch_url(const struct sandbox *sandbox, const char *url, struct call *call,
                      struct error *error)
{
    const char *rest = text_after(url, "http://");
    if (!rest || rest[strcspn(rest, " \r\n")] != '\0')
        return fail(error, "'%s' is not an http:// URL", url);
    auto_free char *host = text_copy_span(rest, strcspn(rest, "/?#"));
    const char *path = rest + strlen(host);
    const char *colon = strrchr(host, ':');
    uint64_t port = 80;
    auto_free char *request =
        text_format("GET %s%.*s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n",
                    *path == '/' ? "" : "/", (int)strcspn(path, "#"), path, host);
    if ((colon && !strchr(colon, ']') && !parse_number(colon + 1, 1, UINT16_MAX, &port, error)) ||
        !connect_to_port(sandbox, port, call, error) ||
        !call_send(call, FRAME_DATA, request, strlen(request), error))
        return false;

    auto_buffer struct buffer reply = {0};
    for (struct frame frame; reply.size < STATUS_LINE_SIZE;) {
        if (!call_receive(call, &frame, error))
            return false;
        if (frame.type != FRAME_DATA)
            return fail(error, "%s closed the connection without an answer", url);
        buffer_add(&reply, frame.payload.next, frame.payload.left);
    }
    char kind = reply.data[STATUS_LINE_SIZE - 3];
    return (text_starts_with(reply.data, "HTTP/") && (kind == '2' || kind == '3')) ||
           fail(error, "%s answered %.*s", url, (int)strcspn(reply.data, "\r\n"), reply.data);
}

static struct command as_template(const struct settings *settings, const struct list *argv)
{
    return (struct command){.argv = argv,
                            .env = &settings->env,
                            .user = settings->user,
                            .workdir = settings->workdir,
                            .flags = PROCESS_NO_DEFAULTS};
}

static bool probe(const struct sandbox *sandbox, const struct settings *settings,
                  uint64_t deadline_ms, struct error *error)
{
    const struct ready *ready = &settings->ready;
    auto_call struct call call = CALL_INIT;
    call.deadline_ms = larger(deadline_ms, monotonic_ms() + SURVIVAL_MS);
    if (ready->kind == READY_PORT)
        return connect_to_port(sandbox, ready->port, &call, error);
    if (ready->kind == READY_URL)
        return fetch_url(sandbox, ready->target, &call, error);
    if (ready->kind == READY_RUN) {
        struct command command = as_template(settings, &ready->command);
        command.timeout_ms = (uint64_t)ms_until(call.deadline_ms) + 1;
        return command_must_succeed(sandbox, &command, "the ready command", NULL, error);
    }
    auto_free char *path = ready->target[0] == '/' || !settings->workdir
                               ? text_copy(ready->target)
                               : text_format("%s/%s", settings->workdir, ready->target);
    auto_buffer struct buffer request = {0};
    fields_add_text(&request, FIELD_PATH, path);
    return call_open(sandbox, OPERATION_EXISTS, &request, &call, error) &&
           call_finish(&call, NULL, error);
}

static bool fail_unready(const struct sandbox *sandbox, const struct settings *settings,
                         struct error *error)
{
    auto_error struct error ignored = {0};
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    json_auto_t *status = NULL;
    error_add_context(error, "the sandbox was not ready after %s",
                      show_duration(settings->ready.timeout_ms).text);
    if (settings->start.count > 0 && peek(sandbox, 0, &capture, &outcome, &ignored))
        error_add_detail(error, "the start command's last output",
                         buffer_last_lines(&capture.messages, OUTPUT_LINES_SHOWN));
    if (sandbox_control(sandbox, OPERATION_STATUS, NULL, &status, &ignored))
        error_add_detail(error, "its console",
                         json_string_value(json_object_get(status, "console")));
    return fail_hint(error, "if it only needs longer, raise ready.timeout");
}

static bool await_ready(const struct sandbox *sandbox, const struct settings *settings,
                        struct error *error)
{
    uint64_t deadline_ms = monotonic_ms() + settings->ready.timeout_ms;
    for (uint64_t pause_ms = FIRST_PAUSE_MS;; pause_ms = smaller(2 * pause_ms, LONGEST_PAUSE_MS)) {
        auto_error struct error unready = {0};
        bool ready = probe(sandbox, settings, deadline_ms, &unready);
        if (!service_check(sandbox, settings, error) ||
            (!ready && !sandbox_control(sandbox, OPERATION_STATUS, NULL, NULL, error)))
            return false;
        if (ready)
            return true;
        if (ms_until(deadline_ms) == 0) {
            error_move(error, &unready);
            return fail_unready(sandbox, settings, error);
        }
        sleep_ms(pause_ms);
    }
}

bool service_start(const struct sandbox *sandbox, const struct settings *settings,
                   struct error *error)
{
    if (settings->start.count > 0) {
        struct command command = as_template(settings, &settings->start);
        /* Its input stays open, as some servers take the end of it as a reason to stop. */
        command.flags |= PROCESS_DETACH | PROCESS_KEEP_INPUT;
        command.token = START_TOKEN;
        command.tag = "start";
        auto_buffer struct buffer request = {0};
        auto_buffer struct buffer result = {0};
        command_encode(&command, &request);
        if (!sandbox_ask(sandbox, OPERATION_EXEC, &request, &result, error))
            return fail_context(error, "cannot run the start command");
    }
    if (settings->ready.kind != READY_UNSET)
        return await_ready(sandbox, settings, error);
    if (settings->start.count > 0)
        sleep_ms(SURVIVAL_MS);
    return service_check(sandbox, settings, error);
}

bool service_on_restore(const struct sandbox *sandbox, const struct settings *settings,
                        const struct list *env, struct error *error)
{
    struct command command = {.argv = &settings->on_restore,
                              .env = env,
                              .user = settings->user,
                              .workdir = settings->workdir,
                              .timeout_ms = ON_RESTORE_TIMEOUT_MS,
                              .flags = PROCESS_NO_DEFAULTS};
    return settings->on_restore.count == 0 ||
           command_must_succeed(sandbox, &command, "on_restore", NULL, error);
}
