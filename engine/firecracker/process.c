/* Firecracker's process, from its start to its end. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/base/clock.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "common/files/loop.h"
#include "common/process/subprocess.h"
#include "engine/firecracker/disk.h"
#include "engine/limits.h"
#include "engine/vm/inspect.h"

/* Stopping waits for the disk, which a busy host can hold up for long. */
#define REPLY_TIMEOUT_MS 120000
/* From closing its devices to exiting. */
#define EXIT_TIMEOUT_MS 5000
/* Frames beyond this are dropped, as by a full tap device. The host may allow less. */
#define FRAMES_WAITING_MAX (4 << 20)

static bool offer_file(struct firecracker *machine, enum offer offer, int fd, int flags,
                       struct error *error)
{
    close_fd(&machine->offers[offer]);
    return (machine->offers[offer] = reopen(fd, flags)) >= 0 ||
           fail_errno(error, "cannot open the machine's %s", offer_paths[offer]);
}

static bool connect_ends(struct firecracker *machine, struct error *error)
{
    int ends[2];
    if ((machine->api.socket = listener_connect(machine->api_address)) < 0 ||
        (machine->process = (int)syscall(SYS_pidfd_open, machine->vm.guest.pid, 0)) < 0 ||
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot connect the monitor");
    machine->cable = ends[0];
    machine->offers[OFFER_TAP] = ends[1];
    if ((machine->vm.guest.network = fcntl(ends[0], F_DUPFD_CLOEXEC, 0)) < 0)
        return fail_errno(error, "cannot connect the monitor");
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){FRAMES_WAITING_MAX}, sizeof(int));
    /* Its memory is the program's own only once the exec is over, as it is at the first call. */
    poll(&(struct pollfd){machine->calls, POLLIN}, 1, REPLY_TIMEOUT_MS);
    return monitor_open(&machine->vm.guest, "mem", O_RDWR, &machine->memory, error);
}

bool firecracker_start(struct guest *guest, struct error *error)
{
    struct firecracker *machine = firecracker_of(guest);
    const struct monitor_plan *plan = &machine->vm.plan;
    if (!firecracker_jail(machine, error) || !connect_ends(machine, error) ||
        !disk_start(machine, error))
        return false;
    channel_renew(machine);
    if (plan->devices < 0) {
        request_boot(machine);
        return offer_file(machine, OFFER_KERNEL, plan->kernel, O_RDONLY, error) &&
               offer_file(machine, OFFER_INITRAMFS, plan->initramfs, O_RDONLY, error);
    }
    request_restore(machine);
    return offer_file(machine, OFFER_MEMORY, plan->memory, O_RDONLY, error) &&
           offer_file(machine, OFFER_STATE, plan->devices, O_RDONLY, error);
}

/* The supervisor learns of an end from the channel. */
static void give_up(struct firecracker *machine, struct error *cause)
{
    auto_close int other = -1;
    struct guest *guest = &machine->vm.guest;
    guest->why_ended = machine->failure = take_pointer(cause->message);
    close_fd(&machine->process);
    close_fd(&guest->channel);
    socket_pair(&guest->channel, &other);
    loop_again();
}

void firecracker_advance(struct guest *guest)
{
    struct firecracker *machine = firecracker_of(guest);
    struct api *api = &machine->api;
    auto_error struct error error = {0};
    if (machine->process < 0)
        return;
    if ((loop_ready(machine->line, POLLIN) && !answer_report(machine, &error)) ||
        (!api_is_idle(api) && !api_advance(api, &error)) ||
        (guest->channel < 0 && loop_ready(machine->process, POLLIN))) {
        give_up(machine, &error);
        return;
    }
    if (!api_is_idle(api))
        loop_watch(api->socket, POLLIN);
    channel_advance(machine);
}

/* After a failure, its requests may still be under way. */
static bool await_replies(struct firecracker *machine, struct error *error)
{
    const struct guest *guest = &machine->vm.guest;
    for (uint64_t deadline = monotonic_ms() + REPLY_TIMEOUT_MS;;) {
        if (!answer_report(machine, error) || !api_advance(&machine->api, error))
            return false;
        if (api_is_idle(&machine->api))
            return true;
        if (guest->disk_fault) {
            error_set(error, ERROR_FAILURE, "cannot write the disk: %s", guest->disk_fault);
            return fail_hint(error, "make room on the disk that holds the store, and try again");
        }
        struct pollfd watched[] = {{machine->line, POLLIN}, {machine->api.socket, POLLIN}};
        if (poll(watched, COUNT_OF(watched), ms_until(deadline)) == 0 || ms_until(deadline) == 0)
            return fail(error, "the monitor does not answer");
    }
}

bool firecracker_stop(struct firecracker *machine, struct buffer *devices, struct error *error)
{
    auto_close int state = memfd_create("devices", MFD_CLOEXEC);
    auto_close int nothing = open("/dev/null", O_PATH | O_CLOEXEC);
    /* A snapshot that is still to be written would take this one's files. */
    if (!await_replies(machine, error) ||
        !offer_file(machine, OFFER_STATE, state, O_WRONLY, error) ||
        !offer_file(machine, OFFER_NOTHING, nothing, O_WRONLY, error))
        return false;
    request_stop(machine);
    machine->is_paused = true;
    return await_replies(machine, error) && (read_to_end(state, DEVICE_STATE_MAX, devices) ||
                                             fail_errno(error, "cannot read the device state"));
}

bool firecracker_proceed(struct guest *guest, struct error *error)
{
    struct firecracker *machine = firecracker_of(guest);
    auto_free char *fault = take_pointer(guest->disk_fault);
    if (machine->is_paused) {
        request_resume(machine);
        channel_renew(machine);
        machine->is_paused = false;
        loop_again();
    }
    return !fault || send_with_descriptor(machine->line, "", 1, -1) ||
           fail(error, "the server of its disk has ended");
}

/* It exits with 0 when its guest resets the machine, a moment after it has closed the channel. */
static void note_ending(struct firecracker *machine)
{
    struct guest *guest = &machine->vm.guest;
    if (machine->process >= 0 && poll(&(struct pollfd){guest->channel, POLLRDHUP}, 1, 0) > 0 &&
        poll(&(struct pollfd){machine->process, POLLIN}, 1, EXIT_TIMEOUT_MS) > 0) {
        guest->ending = child_wait(guest->pid) == 0 ? GUEST_RESET : GUEST_DIED;
        guest->pid = 0;
    }
}

void firecracker_end(struct guest *guest)
{
    struct firecracker *machine = firecracker_of(guest);
    const struct monitor_plan *plan = &machine->vm.plan;
    note_ending(machine);
    child_kill(&guest->pid);
    child_kill(&machine->server);
    limits_tidy();
    int *const fds[] = {&guest->channel, &guest->network, &machine->process,    &machine->memory,
                        &machine->calls, &machine->line,  &machine->connecting, &machine->cable};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(fds[i]);
    api_close(&machine->api);
    free(take_pointer(guest->disk_fault));
    /* Whoever boots a kept disk next must not wait for the supervisor to leave. */
    flock(plan->disks[plan->disk_count - 1], LOCK_UN);
}
