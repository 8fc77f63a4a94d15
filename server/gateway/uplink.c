#include "server/gateway/uplink.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "server/fleet/presence.h"
#include "server/fleet/relay.h"
#include "server/front/address.h"
#include "server/gateway/directory.h"
#include "server/status.h"

#define CONNECT_MS 3000
/* For one whose lease has run out as well. The SDKs try several times before they tell. */
#define CONNECT_SILENT_MS 500
#define HEALTH_MS 5000
#define KEEPALIVE_SECONDS 5

static bool fail_link(const struct uplink *link, struct error *error)
{
    return fail_status(error, 502, "the worker %s does not answer", link->worker);
}

static bool is_ready_within(int socket, short events, int ms)
{
    struct pollfd watched = {socket, events};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, ms)) > 0 && !(watched.revents & POLLERR);
}

static int dial(const char *text, int ms)
{
    struct address address = {0};
    auto_error struct error ignored = {0};
    if (!address_parse(text, &address, &ignored))
        return -1;
    auto_close int fd =
        socket(address.socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 ||
        (connect(fd, (struct sockaddr *)&address.socket, address.size) < 0 &&
         errno != EINPROGRESS) ||
        !is_ready_within(fd, POLLOUT, ms))
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    return take_fd(&fd);
}

bool uplink_open(struct uplink *link, const struct object *worker, struct error *error)
{
    snprintf(link->worker, sizeof link->worker, "%s", worker->key);
    snprintf(link->address, sizeof link->address, "%s", presence_of(worker).address);
    bool is_silent = fleet_workers.is_fresh && presence_is_silent(worker);
    link->socket = dial(link->address, is_silent ? CONNECT_SILENT_MS : CONNECT_MS);
    return link->socket >= 0 || fail_link(link, error);
}

/* A worker that is cut off from this gateway alone still renews its lease. */
static bool is_unacknowledged(const struct uplink *link)
{
    struct tcp_info info = {0};
    getsockopt(link->socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_last_ack_recv > LEASE_SECONDS * 1000;
}

bool worker_answers(const char *name, const char *address)
{
    auto_free char *request =
        text_format("GET /health HTTP/1.0\r\n" RELAY_WORKER ": %s\r\n\r\n", name);
    char reply[sizeof "HTTP/1.1 421"] = "";
    auto_close int probe = dial(address, CONNECT_MS);
    return probe >= 0 && send(probe, request, strlen(request), MSG_NOSIGNAL) > 0 &&
           is_ready_within(probe, POLLIN, HEALTH_MS) && read(probe, reply, sizeof reply - 1) > 0 &&
           !text_ends_with(reply, " 421");
}

/* Silence alone proves nothing: all leases fall silent while the API is away. */
bool uplink_check(const struct uplink *link, struct error *error)
{
    auto_object struct object worker = {0};
    directory_find_worker(link->worker, &worker);
    return (!presence_is_silent(&worker) && !is_unacknowledged(link)) ||
           worker_answers(link->worker, link->address) || fail_link(link, error);
}

static bool await(const struct uplink *link, short events, short *found, struct error *error)
{
    struct pollfd watched[] = {{link->client, POLLRDHUP}, {link->socket, events}};
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT_OF(watched), UPLINK_CHECK_MS)) == 0) {
        if (!uplink_check(link, error))
            return false;
    }
    *found = watched[1].revents;
    if (!watched[0].revents)
        return true;
    error_set_status(error, 499, "the client has gone");
    error->code = ECONNABORTED;
    return false;
}

bool uplink_receive(struct uplink *link, struct error *error)
{
    char piece[64 * KIB];
    short found = 0;
    if (!await(link, POLLIN, &found, error))
        return false;
    ssize_t count = read(link->socket, piece, sizeof piece);
    link->has_heard |= count > 0;
    return (count > 0    ? reply_parser_feed(&link->reply, piece, (size_t)count, &link->body, error)
            : count == 0 ? reply_parser_end(&link->reply, error)
                         : errno == EAGAIN || errno == EINTR) ||
           fail_link(link, error);
}

bool uplink_read_json(struct uplink *link, json_t **json, struct error *error)
{
    while (link->reply.stage != REPLY_DONE) {
        if (!uplink_receive(link, error))
            return false;
    }
    json_auto_t *whole = json_loads(buffer_text(&link->body), 0, NULL);
    if (link->reply.status != 200)
        return fail_status(error, link->reply.status, "%s",
                           json_string_value(json_object_get(whole, "message"))
                               ?: "the worker refused");
    if (json)
        *json = json_incref(whole);
    return true;
}

/* A worker answers only after the whole request, unless it refuses that. */
bool uplink_send(struct uplink *link, const char *data, size_t size, struct error *error)
{
    while (size > 0 && !reply_parser_has_head(&link->reply)) {
        ssize_t count = send(link->socket, data, size, MSG_NOSIGNAL);
        short found = 0;
        if (count > 0) {
            data += count;
            size -= (size_t)count;
        } else if (!await(link, POLLIN | POLLOUT, &found, error) ||
                   (found != POLLOUT && !uplink_receive(link, error))) {
            return false;
        }
    }
    return true;
}

void uplink_close(struct uplink *link)
{
    close_fd(&link->socket);
    reply_parser_clear(&link->reply);
    buffer_clear(&link->body);
    *link = (struct uplink){-1, link->client};
}
