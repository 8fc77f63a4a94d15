/* The supervisor's process: its start, its clients' way in, and its loop. */
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "common/base/clock.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "common/files/loop.h"
#include "common/process/self.h"
#include "common/process/subprocess.h"
#include "engine/qemu/read_ahead.h"
#include "machine/supervisor/state.h"

/* How long clients get to read their last results once a detached sandbox is down. */
#define FAREWELL_MS 30000
/* Well above the streams, so that a kill gets in even while a hung guest holds all of those. */
#define CLIENT_COUNT_MAX (3 * STREAM_COUNT_MAX)

static void keep_only_own_descriptors(const struct launch *launch, int door)
{
    const struct engine_plan *plan = &launch->engine;
    const struct record *record = launch->record ? launch->record : &(struct record)RECORD_INIT;
    int kept[DISK_LAYERS_MAX + 12];
    const int fixed[] = {door,           plan->memory, plan->kernel,      plan->initramfs,
                         plan->devices,  plan->pages,  launch->saved,     launch->lease,
                         record->folder, record->lock, record->sandboxes, plan->primed};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        kept[count++] = fixed[i];
    for (size_t i = 0; i < plan->disk_count; i++)
        kept[count++] = plan->disks[i];
    close_all_but(kept, count);
}

/* Nothing of the starter's may be held open or reach us: its pipes, its terminal, its signals. */
static void leave_starter(const struct launch *launch, int door)
{
    keep_only_own_descriptors(launch, door);
    auto_close int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    self_detach("hardtack-super");
    self_allow_more_descriptors();
}

/*
 * A host that shuts down sends these to every process at once. The monitor inherits the blocking,
 * and so lives until the sandbox is paused.
 */
static int watch_end_requests(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

static void take_end_request(struct supervisor *supervisor)
{
    struct signalfd_siginfo request;
    if (!loop_ready(supervisor->end_requests, POLLIN) ||
        read(supervisor->end_requests, &request, sizeof request) <= 0)
        return;
    supervisor->must_end = true;
    if (supervisor->listener < 0 && supervisor->phase != PHASE_DOWN)
        machine_crash(supervisor, "its supervisor was told to end");
}

static void admit(struct supervisor *supervisor, int fd)
{
    relay_add_client(&supervisor->relay, fd);
    hold_tell(supervisor, supervisor->relay.clients);
}

static bool has_room(const struct supervisor *supervisor)
{
    return supervisor->relay.client_count < CLIENT_COUNT_MAX;
}

static void admit_clients(struct supervisor *supervisor)
{
    if (has_room(supervisor) ? loop_ready(supervisor->door, POLLIN)
                             : loop_ready(supervisor->door, POLLHUP)) {
        int fd = receive_descriptor(supervisor->door);
        if (fd >= 0 && set_nonblocking(fd))
            admit(supervisor, fd);
        else if (errno == EPIPE)
            close_fd(&supervisor->door);
    }
    if (has_room(supervisor) && loop_ready(supervisor->listener, POLLIN)) {
        int fd = accept4(supervisor->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            admit(supervisor, fd);
    }
}

static bool is_done(struct supervisor *supervisor, uint64_t *farewell_deadline)
{
    if (supervisor->door >= 0)
        return false;
    if (supervisor->phase != PHASE_DOWN)
        return supervisor->listener < 0;
    if (*farewell_deadline == 0)
        *farewell_deadline = monotonic_ms() + FAREWELL_MS;
    return supervisor->relay.client_count == 0 || loop_due(*farewell_deadline);
}

static void supervise(const struct launch *launch, int door)
{
    int folder = launch->record ? launch->record->folder : -1;
    struct supervisor supervisor = {
        .launch = launch,
        .record = launch->record,
        .relay.holding = true,
        .door = door,
        .listener = -1,
        .network = NETWORK_INIT,
        .network_log = -1,
        .end_requests = watch_end_requests(),
        .console_log = {.folder = folder, .name = CONSOLE_LOG, .fd = -1},
        .start_log = {.folder = folder, .name = START_LOG, .fd = -1},
    };
    auto_child pid_t reader = read_ahead_start(launch);
    machine_start(&supervisor);
    clock_start(&supervisor);
    for (uint64_t farewell_deadline = 0;; loop_wait()) {
        read_ahead_reap(&reader);
        admit_clients(&supervisor);
        forwards_advance(&supervisor);
        machine_advance(&supervisor);
        hold_advance(&supervisor);
        clock_advance(&supervisor);
        take_end_request(&supervisor);
        relay_advance(&supervisor.relay);
        control_advance(&supervisor);
        relay_flush(&supervisor.relay, supervisor.engine.channel);
        if (is_done(&supervisor, &farewell_deadline))
            break;
    }
    /* The starter went away. What it was making goes too; a pause that it was resuming stays. */
    if (supervisor.record && supervisor.record->state == SANDBOX_STARTING)
        life_kill(&supervisor, "its starter has ended");
    machine_end(&supervisor, &(struct error){0});
    if (supervisor.reboots)
        life_reboot(&supervisor);
}

bool supervisor_start(const struct launch *launch, int *door, pid_t *pid, struct error *error)
{
    auto_close int inner = -1;
    if (!socket_pair(door, &inner) || (*pid = fork()) < 0)
        return fail_errno(error, "cannot start the sandbox's supervisor");
    if (*pid > 0)
        return true;
    leave_starter(launch, inner);
    supervise(launch, inner);
    _exit(EXIT_SUCCESS);
}
