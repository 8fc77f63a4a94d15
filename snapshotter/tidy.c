#include "snapshotter/tidy.h"

#include <fcntl.h>

#include "agent/protocol/copies.h"
#include "common/base/clock.h"
#include "common/files/fd.h"
#include "common/files/io.h"
#include "engine/qemu/overlay.h"
#include "machine/client/command.h"
#include "machine/client/files.h"
#include "machine/launch.h"
#include "snapshotter/bake.h"
#include "snapshotter/free_pages.h"

/* Freezing first writes out all that the guest has cached. */
#define HOLD_TIMEOUT_MS 600000
/* The agent's own folder in memory, which it has had since the first release. */
#define RINSE_PATH "/dev/.hardtack/rinse"
/* Several times what the channel's ring and the agent's queues hold. */
#define RINSE_SIZE (4 * MIB)
#define RINSE_SHORT_MAX (8 * KIB)
#define RINSE_TIMEOUT_MS 60000

bool disk_hold(const struct sandbox *sandbox, struct call *hold, struct error *error)
{
    struct frame frame;
    hold->deadline_ms = monotonic_ms() + HOLD_TIMEOUT_MS;
    return call_open(sandbox, OPERATION_HOLD_DISK, NULL, hold, error) &&
           call_receive(hold, &frame, error) &&
           (frame.type != FRAME_RESULT || fields_hold_no_error(frame.payload, error));
}

bool disk_release(struct call *hold, struct error *error)
{
    return call_send(hold, FRAME_END, NULL, 0, error) && call_finish(hold, NULL, error);
}

/* As every agent can. */
static bool write_in_place(const struct remote_file *file, const void *data, size_t size,
                           struct error *error)
{
    auto_call struct call call = CALL_INIT;
    return files_call(file, OPERATION_WRITE_FILE, NULL, &call, error) &&
           files_send(&call, data, size, error) && files_send_end(&call, NULL, error);
}

/* Pages of deleted files wait in the kernel's batches, and old blocks of the journal in its cache.
 */
static bool drop_caches(const struct sandbox *sandbox, struct error *error)
{
    auto_call struct call hold = CALL_INIT;
    return disk_hold(sandbox, &hold, error) && disk_release(&hold, error) &&
           write_in_place(&(struct remote_file){sandbox, "/proc/sys/vm/drop_caches", "0"}, "3", 1,
                          error);
}

/* The buffers of the channel and the agent still hold the files that last went through them. */
static bool rinse_channel(const struct sandbox *sandbox, struct error *error)
{
    const struct remote_file file = {sandbox, RINSE_PATH, "0"};
    auto_free char *zeros = allocate(RINSE_SIZE);
    auto_buffer struct buffer contents = {0};
    auto_list struct list argv = {0};
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    list_add_each(&argv, "head", "-c", "256k", "/dev/zero", NULL);
    struct command command = {.argv = &argv, .timeout_ms = RINSE_TIMEOUT_MS};
    /* The kernel keeps the port's short buffers by size, and reuses each for its own size alone. */
    for (size_t size = RINSE_SIZE; size > 0;
         size = size > RINSE_SHORT_MAX ? RINSE_SHORT_MAX : size * 7 / 8) {
        buffer_drop(&contents, contents.size);
        if (!write_in_place(&file, zeros, size, error) ||
            !files_read(&file, size, &contents, error))
            return false;
    }
    return files_remove(&file, error) &&
           command_capture(sandbox, &command, &capture, &outcome, error);
}

static bool run_copy(const struct origin *origin, struct launch *launch, uint64_t *note,
                     struct error *error)
{
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    auto_call struct call hold = CALL_INIT;
    auto_buffer struct buffer settled = {0};
    if (!launch_start(origin->store, launch, &sandbox, error) || !drop_caches(&sandbox, error) ||
        !rinse_channel(&sandbox, error) || !run_usual_commands(&sandbox, error) ||
        !disk_hold(&sandbox, &hold, error) ||
        !sandbox_ask(&sandbox, OPERATION_SETTLE, NULL, &settled, error))
        return false;
    *note = field_number(fields_of(&settled), FIELD_ADDRESS, 0);
    return sandbox_control(&sandbox, OPERATION_STOP, NULL, NULL, error);
}

bool machine_tidy(const struct origin *origin, int memory, int disk, int *devices,
                  struct error *error)
{
    const struct machine *machine = &origin->bundle.portable.settings.machine;
    auto_launch struct launch launch = launch_new(&origin->host, machine);
    auto_list struct list env = {0};
    uint64_t disk_size = 0;
    uint64_t memory_size = 0;
    uint64_t note = 0;
    uint64_t cleared = 0;
    pairs_set(&env, TIDYING_VARIABLE, "1");
    launch_as_template(&launch, &(struct settings){0});
    launch.hostname = NULL;
    launch.env = &env;
    launch.engine.devices = take_fd(devices);
    launch.engine.memory_shared = true;
    launch.engine.disks[launch.engine.disk_count++] = reopen(disk, O_RDONLY);
    if ((launch.engine.memory = reopen(memory, O_RDWR)) < 0 ||
        !size_of_fd(launch.engine.disks[0], &disk_size))
        return fail_errno(error, "cannot open the sandbox's copy");
    if (!store_temporary_file(origin->store, &launch.saved, error) ||
        !run_copy(origin, &launch, &note, error))
        return fail_context(error, "cannot take deleted files out of the sandbox's copy");
    *devices = take_fd(&launch.saved);
    if (!size_of_fd(memory, &memory_size) || memory_size != machine->memory)
        return fail(error, "the monitor changed the size of the machine");
    if (!overlay_apply(launch.engine.disks[1], disk_size, disk, error) ||
        !free_pages_clear(memory, memory_size, note, &cleared, error))
        return false;
    if (cleared > 0)
        return true;
    error_set(error, ERROR_FAILURE,
              "the sandbox's kernel does not say which memory is free (CONFIG_VMCORE_INFO), so "
              "deleted files would be kept");
    return fail_hint(error, "commit it without --memory");
}
