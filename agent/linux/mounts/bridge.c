#include "agent/linux/mounts/bridge.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "agent/channel.h"
#include "agent/linux/mounts/parts.h"
#include "agent/linux/thread.h"
#include "agent/linux/vsock.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

/* What the agent sends the thread in a MOUNT frame. */
struct order {
    int device;
    uint32_t user;
    uint32_t group;
};

struct link {
    int fd;
    struct queue incoming;
    struct queue outgoing;
};

/* The thread's own. It frees nothing of the agent's, whose children copy the heap with no lock. */
static struct link host = {-1};
static struct link agent = {-1};
static int device = -1;
static struct buffer request;
static struct queue replies;
static unsigned freezes; /* that the agent has yet to answer */
static bool is_frozen;   /* from FREEZE to THAW or HELLO */
static bool is_waiting;  /* WAITING has gone out, and nothing may follow it */

static void pass(struct link *to, const struct frame *frame)
{
    queue_add_frame(&to->outgoing, frame->stream, frame->type, frame->payload.next,
                    frame->payload.left);
}

static void take_from_host(void)
{
    for (struct frame frame; queue_take_frame(&host.incoming, SIZE_MAX, &frame) == FRAME_TAKEN;) {
        if (frame.type == FRAME_MOUNT) {
            queue_add(&replies, frame.payload.next, frame.payload.left);
            continue;
        }
        freezes += frame.type == FRAME_FREEZE;
        is_frozen |= frame.type == FRAME_FREEZE;
        if (frame.type == FRAME_HELLO || frame.type == FRAME_THAW)
            is_frozen = is_waiting = false;
        if (frame.type == FRAME_HELLO)
            entries_reconnect();
        /* A command sees all that the host did before it asked for that. */
        if (frame.type == FRAME_OPEN && device >= 0)
            fuse_expire(device);
        pass(&agent, &frame);
    }
}

static void obey(struct reader payload)
{
    struct order order;
    memcpy(&order, payload.next, sizeof order);
    device = order.device;
    entries_begin(order.user, order.group);
}

/* Neither WAITING, WELCOME nor an order may come in the middle of a request. */
static void take_from_agent(bool is_idle)
{
    for (struct frame frame;;) {
        struct queue ahead = agent.incoming;
        if (queue_take_frame(&ahead, SIZE_MAX, &frame) != FRAME_TAKEN ||
            (!is_idle && (frame.type == FRAME_WAITING || frame.type == FRAME_WELCOME ||
                          frame.type == FRAME_MOUNT)))
            return;
        if (frame.type == FRAME_WAITING && device >= 0)
            entries_save();
        if (frame.type == FRAME_WELCOME)
            entries_reopen();
        queue_take_frame(&agent.incoming, SIZE_MAX, &frame);
        if (frame.type == FRAME_WAITING)
            is_waiting = --freezes == 0 && is_frozen;
        if (frame.type == FRAME_MOUNT)
            obey(frame.payload);
        else
            pass(&host, &frame);
    }
}

static struct pollfd flush(struct link *link)
{
    queue_write(&link->outgoing, link->fd);
    return (struct pollfd){link->fd, queue_size(&link->outgoing) > 0 ? POLLIN | POLLOUT : POLLIN};
}

/* Says whether the kernel has a request. */
static bool pass_frames(bool is_idle)
{
    take_from_agent(is_idle);
    struct pollfd watched[] = {
        flush(&host), flush(&agent), {is_idle && !is_waiting ? device : -1, POLLIN}};
    if (poll(watched, COUNT_OF(watched), -1) < 0)
        return false;
    if ((watched[0].revents & ~POLLOUT) && !queue_read(&host.incoming, host.fd))
        vsock_reconnect(host.fd);
    if (watched[1].revents & ~POLLOUT)
        queue_read(&agent.incoming, agent.fd);
    take_from_host();
    return watched[2].revents;
}

struct buffer *request_begin(void)
{
    request.size = 0;
    buffer_add_number(&request, 0, MESSAGE_HEADER_SIZE);
    return &request;
}

void request_add_name(struct buffer *to, const char *name)
{
    buffer_add_number(to, strlen(name), 2);
    buffer_add_text(to, name);
}

bool request_send(enum message type, struct reader *reply)
{
    uint64_t header = (request.size - MESSAGE_HEADER_SIZE) | (uint64_t)type << 32;
    memcpy(request.data, &header, sizeof header);
    for (size_t done = 0; done < request.size; done += FRAME_DATA_MAX)
        queue_add_frame(&host.outgoing, 0, FRAME_MOUNT, request.data + done,
                        smaller(request.size - done, FRAME_DATA_MAX));
    for (;; pass_frames(false)) {
        struct reader message = reader_of(queue_front(&replies), queue_size(&replies));
        size_t size = reader_number(&message, 4);
        bool is_error = reader_number(&message, 4) == MESSAGE_ERROR;
        *reply = reader_of(reader_bytes(&message, size), size);
        if (message.failed)
            continue;
        queue_drop(&replies, MESSAGE_HEADER_SIZE + size);
        errno = is_error ? (int)reader_number(reply, 4) : 0;
        return !is_error;
    }
}

static void *run(void *unread)
{
    const struct buffer *bytes = unread;
    queue_add(&host.incoming, bytes->data, bytes->size);
    for (take_from_host();;) {
        if (!pass_frames(true) || fuse_serve(device))
            continue;
        close_fd(&device);
        entries_end();
        explicit_bzero(request.data, request.capacity);
        queue_clear(&replies);
    }
    return NULL;
}

static bool start(struct error *error)
{
    static struct buffer unread;
    int ends[2];
    pthread_t thread;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot connect the mounts");
    agent.fd = ends[0];
    host.fd = channel_exchange(ends[1], &unread);
    /* The host ends the sandbox if nothing is left to answer it. */
    if (!thread_start(&thread, run, &unread))
        abort();
    return true;
}

/* The agent's own descriptor, which tells when the file system is gone. */
static int watched = -1;

bool bridge_mount(const char *path, uid_t user, gid_t group, struct error *error)
{
    static bool has_started;
    if ((watched = open("/dev/fuse", O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(error, "its kernel needs FUSE (CONFIG_FUSE_FS=y): /dev/fuse");
    auto_free char *options = text_format(
        "fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,allow_other", watched);
    if (mount("host", path, "fuse", MS_NOSUID | MS_NODEV, options) < 0)
        return fail_errno(error, "cannot mount FUSE");
    if (!has_started && !(has_started = start(error)))
        return false;
    struct order order = {fcntl(watched, F_DUPFD_CLOEXEC, 0), user, group};
    channel_send(FRAME_MOUNT, &(struct buffer){(char *)&order, sizeof order});
    channel_flush_all();
    return true;
}

bool bridge_forget(struct error *error)
{
    if (watched >= 0 && poll(&(struct pollfd){watched}, 1, 0) == 0)
        return fail(error, "a process is using a mount under another name");
    close_fd(&watched);
    return true;
}
