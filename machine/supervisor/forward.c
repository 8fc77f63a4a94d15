/* Ports of the host's loopback that lead into the guest, over the channel. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "common/files/loop.h"
#include "machine/supervisor/state.h"

#define FORWARDS_MAX 256
/* The other streams stay free for commands, however many connections come. */
#define FORWARDED_STREAMS_MAX (STREAM_COUNT_MAX * 3 / 4)

static bool forward_add(struct supervisor *supervisor, uint16_t *host_port, uint16_t guest_port,
                        struct error *error)
{
    for (size_t i = 0; i < supervisor->forward_count; i++) {
        const struct forward *forward = &supervisor->forwards[i];
        if (forward->guest_port == guest_port &&
            (!*host_port || *host_port == forward->host_port)) {
            *host_port = forward->host_port;
            return true;
        }
    }
    if (supervisor->forward_count >= FORWARDS_MAX)
        return fail(error, "a sandbox can have at most %d forwarded ports", FORWARDS_MAX);

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(*host_port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    auto_close int listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) < 0)
        return fail_errno(error, "cannot listen on 127.0.0.1:%u", *host_port);
    *host_port = ntohs(address.sin_port);
    *ARRAY_APPEND(supervisor->forwards, supervisor->forward_count) =
        (struct forward){take_fd(&listener), *host_port, guest_port};
    return true;
}

/* {host, guest} gives {host}. A host port of 0 is any that is free. */
bool answer_forward(struct supervisor *supervisor, json_t *request, json_t *reply,
                    struct error *error)
{
    int wanted = 0;
    int guest = 0;
    if (!json_take_apart(request, "the request", error, "{si si}", "host", &wanted, "guest",
                         &guest))
        return false;
    uint16_t host = (uint16_t)wanted;
    if (!forward_add(supervisor, &host, (uint16_t)guest, error))
        return false;
    json_object_set_new(reply, "host", json_integer(host));
    return true;
}

void forwards_advance(struct supervisor *supervisor)
{
    struct relay *relay = &supervisor->relay;
    for (size_t i = 0; i < supervisor->forward_count; i++) {
        const struct forward *forward = &supervisor->forwards[i];
        if (relay->freezing || relay->stream_count >= FORWARDED_STREAMS_MAX ||
            !loop_ready(forward->listener, POLLIN))
            continue;
        int fd = accept4(forward->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            relay_add_forwarded(relay, fd, forward->guest_port);
    }
}

void forwards_close(struct supervisor *supervisor)
{
    while (supervisor->forward_count > 0)
        close_fd(&supervisor->forwards[--supervisor->forward_count].listener);
}
