#include "runtime-min/engine/qmp.h"

#include <poll.h>
#include <string.h>

#include "common/clock.h"
#include "common/text.h"
#include "runtime-min/wire/descriptors.h"

#define REPLY_MAX (256 * KIB)
/* Stopping waits for the disk, which a busy host can hold up for long. */
#define REPLY_TIMEOUT_MS 120000

static bool read_message(struct engine *engine, uint64_t deadline, json_t **message,
                         struct error *error)
{
    struct queue *replies = &engine->replies;
    const char *end = NULL;
    while (!(end = memchr(queue_front(replies), '\n', queue_size(replies)))) {
        struct pollfd control = {.fd = engine->control, .events = POLLIN};
        if (poll(&control, 1, ms_until(deadline)) == 0 || ms_until(deadline) == 0)
            return fail(error, "the monitor does not answer");
        if (queue_size(replies) > REPLY_MAX || !queue_read(replies, engine->control))
            return fail(error, "the monitor has ended");
    }
    const char *line = queue_front(replies);
    queue_drop(replies, (size_t)(end + 1 - line));
    return json_parse(line, (size_t)(end - line), "the monitor's reply", message, error);
}

bool qmp_execute(struct engine *engine, const char *command, const char *arguments, int fd,
                 struct error *error)
{
    auto_free char *request = text_format("{\"execute\":\"%s\",\"arguments\":%s}\n", command,
                                          arguments ? arguments : "{}");
    if (!send_with_descriptor(engine->control, request, strlen(request), fd))
        return fail_errno(error, "cannot reach the monitor");
    /* The greeting and events are passed over. */
    for (uint64_t deadline = monotonic_ms() + REPLY_TIMEOUT_MS;;) {
        json_auto_t *message = NULL;
        if (!read_message(engine, deadline, &message, error))
            return false;
        if (json_object_get(message, "return"))
            return true;
        const json_t *refusal = json_object_get(message, "error");
        const char *reason = json_string_value(json_object_get(refusal, "desc"));
        if (refusal)
            return fail(error, "the monitor refused %s: %s", command,
                        reason ? reason : "no reason");
    }
}

bool qmp_begin(struct engine *engine, struct error *error)
{
    return qmp_execute(engine, "qmp_capabilities", NULL, -1, error);
}
