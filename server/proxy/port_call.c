#include "server/proxy/port_call.h"

#include <poll.h>

#include "common/base/clock.h"
#include "common/base/units.h"

/* For a guest to read the last window of a request that it has answered, and hang up. */
#define REST_MS 5000

static bool has_whole_reply(const struct port_call *call)
{
    return call->reply.stage == REPLY_DONE;
}

static bool take_frame(struct port_call *call, const struct frame *frame, struct error *error)
{
    call->ended |= frame->type == FRAME_RESULT;
    if (has_whole_reply(call) || frame->type == FRAME_EVENT)
        return true;
    if (frame->type == FRAME_RESULT && !fields_hold_no_error(frame->payload, error))
        return false;
    bool taken = frame->type == FRAME_DATA
                     ? reply_parser_feed(&call->reply, frame->payload.next, frame->payload.left,
                                         &call->body, error)
                     : reply_parser_end(&call->reply, error);
    return taken || fail_context(error, "bad reply from port %u of the sandbox", call->port);
}

/* Waits for one of `events`, and takes whatever the guest has sent. */
static bool advance(struct port_call *call, short events, uint64_t deadline_ms, struct error *error)
{
    struct pollfd watched[] = {{call->watched, POLLRDHUP}, {call->call.fd, events}};
    int ready = TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), ms_until(deadline_ms)));
    if (ready <= 0 || watched[0].revents) {
        errno = ready < 0 ? errno : ready == 0 ? ETIMEDOUT : ECONNABORTED;
        return fail_errno(error, "cannot wait for port %u of the sandbox", call->port);
    }
    if (watched[1].revents == POLLOUT)
        return true;
    if (!queue_read(&call->call.incoming, call->call.fd)) {
        call->ended = true;
        return has_whole_reply(call) || fail(error, "the sandbox's supervisor has ended");
    }
    for (struct frame frame; call_take_frame(&call->call, &frame);) {
        if (!take_frame(call, &frame, error))
            return false;
    }
    return true;
}

static bool wants_no_more(const struct port_call *call)
{
    return call->ended || (has_whole_reply(call) && call->reply.status >= 300);
}

/* Reads meanwhile, as a guest that answers while it reads would otherwise wait for ever. */
static bool send_frames(struct port_call *call, struct queue *frames, struct error *error)
{
    while (!wants_no_more(call)) {
        /* If the supervisor has hung up, it has said why. */
        bool sent = queue_send(frames, call->call.fd);
        if (sent && queue_size(frames) == 0)
            break;
        uint64_t deadline_ms = call->call.deadline_ms;
        if (deadline_ms == 0)
            deadline_ms = monotonic_ms() + GUEST_READER_SECONDS * UINT64_C(1000);
        if (!advance(call, sent ? POLLIN | POLLOUT : POLLIN, deadline_ms, error))
            return false;
        if (call->body.size > EARLY_REPLY_MAX)
            return fail(error,
                        "port %u of the sandbox answered with more than %s before it had "
                        "read the request",
                        call->port, show_size(EARLY_REPLY_MAX).text);
    }
    return true;
}

bool port_call_send(struct port_call *call, const void *data, size_t size, struct error *error)
{
    CLEANUP(queue_clear) struct queue frames = {0};
    queue_add_data(&frames, data, size);
    if (call->call.fd < 0) {
        auto_buffer struct buffer fields = {0};
        fields_add_number(&fields, FIELD_PORT, call->port);
        if (!call_open(call->sandbox, OPERATION_CONNECT, &fields, &call->call, error))
            return false;
    }
    call->frames_sent += (size + FRAME_DATA_MAX - 1) / FRAME_DATA_MAX;
    return send_frames(call, &frames, error);
}

bool port_call_await_head(struct port_call *call, struct error *error)
{
    while (!reply_parser_has_head(&call->reply)) {
        if (!advance(call, POLLIN, call->call.deadline_ms, error))
            return false;
    }
    return true;
}

bool port_call_read(struct port_call *call, struct buffer *bytes, struct error *error)
{
    while (call->body.size == 0 && !has_whole_reply(call)) {
        if (!advance(call, POLLIN, call->call.deadline_ms, error))
            return false;
    }
    buffer_add(bytes, call->body.data, call->body.size);
    buffer_clear(&call->body);
    return true;
}

/* A guest that has accepted a request may still be reading it, and closing drops what is under way.
 */
static void deliver_rest(struct port_call *call)
{
    auto_error struct error ignored = {0};
    call->watched = -1;
    call->call.deadline_ms = monotonic_ms() + REST_MS;
    for (bool going = call_send(&call->call, FRAME_END, NULL, 0, &ignored); going && !call->ended;)
        going = advance(call, POLLIN, call->call.deadline_ms, &ignored);
}

void port_call_close(struct port_call *call)
{
    if (call->call.fd >= 0 && call->frames_sent > 1 && has_whole_reply(call) &&
        !wants_no_more(call))
        deliver_rest(call);
    call_close(&call->call);
    reply_parser_clear(&call->reply);
    buffer_clear(&call->body);
}
