#include "server/proxy/tunnel.h"

#include <poll.h>

#include "common/files/io.h"
#include "server/http/patience.h"
#include "server/http/upgrade.h"

/* The guest sees the end at once. It gets this long, from its last move, to take what came before.
 */
#define LINGER_MS 2000

struct tunnel {
    int client;
    struct call call;
    struct queue to_client;
    struct queue to_guest;
    bool client_hung_up; /* though there may be more to read */
    bool client_ended;
    bool guest_ended;
};

static void read_client(struct tunnel *tunnel)
{
    char piece[FRAME_DATA_MAX];
    ssize_t count = read(tunnel->client, piece, sizeof piece);
    if (count > 0) {
        queue_add_data(&tunnel->to_guest, piece, (size_t)count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        queue_add_frame(&tunnel->to_guest, 0, FRAME_END, NULL, 0);
        tunnel->client_hung_up = tunnel->client_ended = true;
    }
}

static void read_guest(struct tunnel *tunnel)
{
    struct queue *incoming = &tunnel->call.incoming;
    tunnel->guest_ended = !queue_read(incoming, tunnel->call.fd);
    for (struct frame frame; call_take_frame(&tunnel->call, &frame);) {
        if (frame.type == FRAME_DATA)
            queue_add(&tunnel->to_client, frame.payload.next, frame.payload.left);
        else
            tunnel->guest_ended = true;
    }
}

static struct pollfd watch(int fd, int events)
{
    return (struct pollfd){.fd = events ? fd : -1, .events = (short)events};
}

/* Neither side is read while the other has not taken all. False at the end. */
static bool advance(struct tunnel *tunnel, int stopping)
{
    if (!queue_send(&tunnel->to_guest, tunnel->call.fd))
        queue_clear(&tunnel->to_guest);
    if (!queue_send(&tunnel->to_client, tunnel->client))
        return false;
    bool client_lags = queue_size(&tunnel->to_client) > 0;
    bool guest_lags = queue_size(&tunnel->to_guest) > 0;
    if (tunnel->guest_ended && !client_lags)
        return false;

    bool reads_client = !guest_lags && !tunnel->client_ended;
    struct pollfd watched[] = {
        watch(tunnel->client, (reads_client ? POLLIN : 0) | (client_lags ? POLLOUT : 0) |
                                  (tunnel->client_hung_up ? 0 : POLLRDHUP)),
        watch(tunnel->call.fd, (client_lags ? 0 : POLLIN) | (guest_lags ? POLLOUT : 0)),
        watch(stopping, POLLIN),
    };
    int timeout = client_lags ? READER_SECONDS * 1000 : tunnel->client_hung_up ? LINGER_MS : -1;
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), timeout)) <= 0 || watched[2].revents)
        return false;
    tunnel->client_hung_up |= (watched[0].revents & ~(POLLIN | POLLOUT)) != 0;
    if (reads_client && (watched[0].revents & ~POLLOUT))
        read_client(tunnel);
    if (!client_lags && (watched[1].revents & ~POLLOUT))
        read_guest(tunnel);
    return true;
}

static void *take_over(void *context, const char *early, size_t size)
{
    struct port_call *call = context;
    struct tunnel *tunnel = allocate(sizeof *tunnel);
    tunnel->call = call->call;
    call->call = (struct call)CALL_INIT;
    tunnel->guest_ended = call->reply.stage == REPLY_DONE;
    queue_add(&tunnel->to_client, call->body.data, call->body.size);
    queue_add_data(&tunnel->to_guest, early, size);
    return tunnel;
}

static void serve(void *context, int client, int stopping)
{
    struct tunnel *tunnel = context;
    tunnel->client = client;
    for (bool going = set_nonblocking(client); going;)
        going = advance(tunnel, stopping);
}

static void end_tunnel(void *context)
{
    struct tunnel *tunnel = context;
    call_close(&tunnel->call);
    queue_clear(&tunnel->to_client);
    queue_clear(&tunnel->to_guest);
    free(tunnel);
}

void reply_with_tunnel(struct request *request, struct port_call *call)
{
    static const struct upgrade_protocol protocol = {take_over, serve, end_tunnel};
    reply_upgrade(request, &protocol, call);
}
