#include "engine/engine.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/descriptors.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/process/subprocess.h"
#include "engine/limits.h"
#include "engine/qemu/arguments.h"
#include "engine/qemu/jail/jail.h"
#include "engine/qemu/overlay.h"
#include "engine/qemu/pages.h"
#include "engine/qemu/primed/primed.h"
#include "engine/qemu/qmp.h"

#define OLDEST_MAJOR 7
#define OLDEST_MINOR 2
#define LOAD_TIMEOUT_SECONDS 120
#define STATE_SET "1000"
/* Besides the machine's memory. Nearly all is only reserved, for threads' stacks and translations.
 */
#define MONITOR_ADDRESS_SPACE (4 * GIB)

/* A monitor that was unpacked outside /usr has its libraries and firmware beside it. */
static char *prefix_of(const char *monitor)
{
    auto_free char *folder = path_parent(monitor);
    return text_equal(folder, "/usr/bin") ? NULL : path_parent(folder);
}

static void add_environment(const char *prefix, struct list *env)
{
    list_add_each(env, "LC_ALL=C", "MALLOC_ARENA_MAX=4", NULL);
    if (prefix)
        list_add_format(env, "LD_LIBRARY_PATH=%s/lib/x86_64-linux-gnu:%s/lib", prefix, prefix);
}

bool engine_version(const char *monitor, char **version, struct error *error)
{
    auto_free char *prefix = prefix_of(monitor);
    auto_list struct list argv = {0};
    auto_list struct list env = {0};
    auto_buffer struct buffer output = {0};
    list_add_each(&argv, monitor, "--version", NULL);
    add_environment(prefix, &env);
    if (!subprocess_run(&(struct subprocess){.argv = &argv, .env = &env, .output = &output}, error))
        return false;

    char *rest = strstr(buffer_text(&output), "version ");
    unsigned long major = rest ? strtoul(rest + strlen("version "), &rest, 10) : 0;
    unsigned long minor = rest && *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    if (major < OLDEST_MAJOR || (major == OLDEST_MAJOR && minor < OLDEST_MINOR)) {
        error_set(error, ERROR_FAILURE, "%s is not QEMU %d.%d or later", monitor, OLDEST_MAJOR,
                  OLDEST_MINOR);
        return fail_hint(error, "install a later QEMU, or name one in HARDTACK_QEMU");
    }
    *version = text_format("%lu.%lu", major, minor);
    return true;
}

/* The monitor's ends of its sockets, which are ours to close once it has them. */
struct ends {
    int fds[MONITOR_FD_COUNT];
};

static void ends_close(struct ends *ends)
{
    for (int fd = MONITOR_CONSOLE_FD; fd <= MONITOR_STATE_FD; fd++)
        close_fd(&ends->fds[fd]);
    close_fd(&ends->fds[MONITOR_MEMORY_FD]);
}

static bool connect_ends(const struct engine_plan *plan, struct engine *engine, int *fds)
{
    for (size_t i = 0; i < MONITOR_FD_COUNT; i++)
        fds[i] = -1;
    for (size_t i = 0; i < plan->disk_count; i++)
        fds[MONITOR_FIRST_DISK_FD + i] = plan->disks[i];
    if (plan->devices < 0) {
        fds[MONITOR_KERNEL_FD] = plan->kernel;
        fds[MONITOR_INITRAMFS_FD] = plan->initramfs;
    }
    if (engine->primed)
        fds[MONITOR_STATE_FD] = reopen(plan->primed, O_RDONLY);
    fds[MONITOR_MEMORY_FD] = reopen(plan->memory, plan->memory_shared ? O_RDWR : O_RDONLY);
    bool connected = fds[MONITOR_MEMORY_FD] >= 0 &&
                     socket_pair(&engine->console, &fds[MONITOR_CONSOLE_FD]) &&
                     socket_pair(&engine->channel, &fds[MONITOR_CHANNEL_FD]) &&
                     socket_pair(&engine->network, &fds[MONITOR_NETWORK_FD]) &&
                     socket_pair(&engine->control, &fds[MONITOR_CONTROL_FD]) &&
                     (plan->devices < 0 || engine->primed ||
                      socket_pair(&engine->loading, &fds[MONITOR_STATE_FD]));
    fds[STDOUT_FILENO] = fds[STDERR_FILENO] = fds[MONITOR_CONSOLE_FD];
    return connected && set_nonblocking(engine->console) && set_nonblocking(engine->channel);
}

static bool start_monitor(const struct engine_plan *plan, struct engine *engine,
                          struct error *error)
{
    CLEANUP(ends_close) struct ends ends;
    uint64_t disk_size = 0;
    if (!connect_ends(plan, engine, ends.fds) || !size_of_fd(plan->disks[0], &disk_size))
        return fail_errno(error, "cannot connect the monitor");

    auto_close int loader = engine->primed ? primed_open_loader() : -1;
    if (engine->primed && loader < 0)
        return fail_errno(error, "cannot make the monitor's loader");

    auto_free char *prefix = prefix_of(plan->host->monitor);
    auto_list struct list argv = {0};
    auto_list struct list env = {0};
    qemu_arguments(plan, true, &argv);
    add_environment(prefix, &env);
    struct jail_plan jail = {
        .argv = &argv,
        .env = &env,
        .program = engine->primed ? &loader : NULL,
        .prefix = prefix,
        .fds = ends.fds,
        .fd_count = MONITOR_FD_COUNT,
        .named_fds = 1U << MONITOR_KERNEL_FD | 1U << MONITOR_INITRAMFS_FD,
        .kvm = plan->host->kvm,
        .durable = plan->durable,
        .address_space_limit = plan->machine.memory + MONITOR_ADDRESS_SPACE,
        /* An overlay holds at most the disk and its own tables. */
        .file_size_limit = larger(disk_size + disk_size / 16 + 64 * MIB, plan->machine.memory),
    };
    struct jailed jailed = {0};
    bool started = jail_start(&jail, &jailed, error);
    engine->pid = jailed.pid;
    engine->uid = jailed.uid;
    engine->started = clock_read(CLOCK_MONOTONIC);
    return started && limits_apply(engine->pid, &plan->machine, error);
}

static bool send_devices(int devices, struct engine *engine, struct error *error)
{
    uint64_t size = 0;
    if (!size_of_fd(devices, &size) || size == 0 || size > DEVICE_STATE_MAX)
        return fail(error, "the snapshot's device state is empty or too large");
    auto_free char *state = allocate(size);
    struct timeval timeout = {.tv_sec = LOAD_TIMEOUT_SECONDS};
    setsockopt(engine->loading, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    /* Closing our half tells a monitor that wants more that there is none. */
    return (read_exactly_at(devices, state, size, 0) &&
            send_with_descriptor(engine->loading, state, size, -1) &&
            shutdown(engine->loading, SHUT_WR) == 0) ||
           fail_errno(error, "cannot load the snapshot's device state");
}

/* If the monitor does not come back, that is no failure: all is made ready for a new one. */
static bool start_primed(const struct engine_plan *plan, struct engine *engine, struct error *error)
{
    auto_error struct error ignored = {0};
    engine->primed = true;
    if (start_monitor(plan, engine, &ignored) && qmp_execute(engine, "cont", NULL, -1, &ignored))
        return true;
    engine->primed = false;
    engine_end(engine);
    close_fd(&engine->console);
    int overlay = plan->disks[plan->disk_count - 1];
    uint64_t disk_size = 0;
    if (!size_of_fd(plan->disks[0], &disk_size) || ftruncate(overlay, 0) < 0)
        return fail_errno(error, "cannot empty the sandbox's overlay");
    return overlay_merge(NULL, 0, disk_size, overlay, error);
}

bool engine_start(const struct engine_plan *plan, struct engine *engine, struct error *error)
{
    *engine =
        (struct engine){.channel = -1, .console = -1, .network = -1, .loading = -1, .control = -1};
    if (plan->primed >= 0 && !start_primed(plan, engine, error))
        return false;
    if (engine->primed)
        return true;
    if (!start_monitor(plan, engine, error) || !qmp_begin(engine, error))
        return false;
    /* Devices check their rings in memory as they load, so the pages have to be there first. */
    return (plan->pages < 0 || pages_load(engine, plan, error)) &&
           (plan->devices < 0 || send_devices(plan->devices, engine, error));
}

bool engine_save(struct engine *engine, struct buffer *devices, struct error *error)
{
    auto_close int state = memfd_create("devices", MFD_CLOEXEC);
    auto_close int for_writing = state < 0 ? -1 : reopen(state, O_WRONLY);
    if (for_writing < 0)
        return fail_errno(error, "cannot make a file for the device state");
    /*
     * Despite its name this needs no Xen. It is the one command that leaves out the memory. With
     * `live` it also writes out the overlay's tables, and unlike `stop` says if that fails.
     */
    return qmp_execute(engine, "stop", NULL, -1, error) &&
           qmp_execute(engine, "add-fd", "{\"fdset-id\":" STATE_SET "}", for_writing, error) &&
           (qmp_execute(engine, "xen-save-devices-state",
                        "{\"filename\":\"/dev/fdset/" STATE_SET "\",\"live\":true}", -1, error) ||
            fail_hint(error, "the disk that holds the store may be full")) &&
           (read_to_end(state, DEVICE_STATE_MAX, devices) ||
            fail_errno(error, "cannot read the device state"));
}

bool engine_prime(struct engine *engine, const struct engine_plan *plan, int to,
                  struct error *error)
{
    return qmp_execute(engine, "stop", NULL, -1, error) && primed_write(engine, plan, to, error);
}

bool engine_continue(struct engine *engine, struct error *error)
{
    free(take_pointer(engine->disk_fault));
    if (!qmp_execute(engine, "cont", NULL, -1, error))
        return false;
    /* QEMU 7.2 closes the descriptor only while the machine runs. There may be none. */
    auto_error struct error ignored = {0};
    qmp_execute(engine, "remove-fd", "{\"fdset-id\":" STATE_SET "}", -1, &ignored);
    return true;
}

void engine_end(struct engine *engine)
{
    child_kill(&engine->pid);
    limits_tidy();
    close_fd(&engine->channel);
    close_fd(&engine->network);
    close_fd(&engine->loading);
    close_fd(&engine->control);
    queue_clear(&engine->replies);
    free(take_pointer(engine->disk_fault));
}
