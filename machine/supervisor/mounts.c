/* The server of the guest's mounts. A virtual machine's starts when it is first spoken to. */
#include <sys/mman.h>
#include <sys/socket.h>

#include "agent/protocol/mounts.h"
#include "common/base/units.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "common/files/loop.h"
#include "common/process/subprocess.h"
#include "engine/saved.h"
#include "machine/supervisor/state.h"
#include "mounts/server/restore.h"

static void start(struct supervisor *supervisor, int socket)
{
    struct server_plan plan = supervisor->plan.mounts;
    auto_error struct error error = {0};
    plan.is_gvisor = !supervisor->guest->engine->is_linux;
    if (!mount_server_start(&plan, socket, plan.is_gvisor ? supervisor->guest->saved_mounts : -1,
                            &supervisor->mount_server, &error))
        machine_fail(supervisor, &error);
}

/* The relay holds at most one request, and a reply is read only as the guest takes it. */
static void pass_frames(struct supervisor *supervisor)
{
    struct relay *relay = &supervisor->relay;
    if (supervisor->mount_server.pid == 0 && queue_size(&relay->mount_requests) > 0) {
        auto_close int its = -1;
        if (socket_pair(&supervisor->mount_socket, &its))
            start(supervisor, its);
        else
            machine_crash(supervisor, "cannot connect the server of its mounts");
    }
    int socket = supervisor->mount_socket;
    if (socket < 0)
        return;
    bool is_open = queue_send(&relay->mount_requests, socket);
    if (queue_size(&relay->mount_requests) > 0)
        loop_ready(socket, POLLOUT);
    char piece[FRAME_DATA_MAX];
    if (is_open && queue_size(&relay->to_guest) < MESSAGE_SIZE_MAX && loop_ready(socket, POLLIN)) {
        ssize_t count = recv(socket, piece, sizeof piece, MSG_DONTWAIT);
        is_open = count > 0 || (count < 0 && errno == EAGAIN);
        if (count > 0)
            queue_add_frame(&relay->to_guest, 0, FRAME_MOUNT, piece, (size_t)count);
    }
    if (!is_open)
        machine_crash(supervisor, "the server of its mounts has ended");
}

void mounts_advance(struct supervisor *supervisor)
{
    if (supervisor->phase == PHASE_DOWN)
        return;
    if (supervisor->guest->engine->is_linux) {
        pass_frames(supervisor);
    } else if (supervisor->guest->mounts >= 0) {
        auto_close int socket = take_fd(&supervisor->guest->mounts);
        start(supervisor, socket);
    }
    if (loop_ready(supervisor->mount_server.lifeline, POLLIN) &&
        recv(supervisor->mount_server.lifeline, &(char){0}, 1, MSG_DONTWAIT) == 0)
        machine_crash(supervisor, "the server of its mounts has ended");
}

/* A snapshot is restored with no server, or with that of other mounts. */
static bool check_unused(const struct mount_server *server, struct error *error)
{
    auto_close int file = memfd_create("mounts", MFD_CLOEXEC);
    return mount_server_save(server, file, error) &&
           (restore_is_empty(file) ||
            fail(error, "a process has a mount of the host's in a place of its own"));
}

bool machine_check_mounts(const struct supervisor *supervisor, struct error *error)
{
    const struct mount_server *server = &supervisor->mount_server;
    if (!supervisor->guest->engine->is_linux || server->pid == 0)
        return true;
    auto_close int unused = memfd_create("mounts", MFD_CLOEXEC);
    if (mount_server_save(server, unused, error))
        return true;
    return error->code == EFBIG && fail(error,
                                        "the sandbox goes on running, as its processes hold over "
                                        "%s of files that were deleted from its mounts",
                                        show_size(NAMELESS_IN_GUEST_MAX).text);
}

bool machine_save(struct supervisor *supervisor, int folder, unsigned flags, struct error *error)
{
    const struct mount_server *server = &supervisor->mount_server;
    auto_close int file = -1;
    if (!supervisor->guest->engine->save(supervisor->guest, folder, flags, error))
        return false;
    if (supervisor->guest->engine->is_linux || server->pid == 0)
        return true;
    if (folder < 0)
        return check_unused(server, error);
    return !(flags & SAVE_MEMORY) || (saved_create(folder, SAVED_MOUNTS, &file, error) &&
                                      mount_server_save(server, file, error) &&
                                      (!(flags & SAVE_FOR_GOOD) || saved_sync(folder, error)));
}

void mounts_end(struct supervisor *supervisor)
{
    child_kill(&supervisor->mount_server.pid);
    close_fd(&supervisor->mount_server.lifeline);
    close_fd(&supervisor->mount_socket);
}
