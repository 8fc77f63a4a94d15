#include "snapshotter/capture.h"

#include <fcntl.h>

#include "bundle/writer.h"
#include "common/clock.h"
#include "common/io.h"
#include "common/progress.h"
#include "common/text.h"
#include "runtime-min/engine/overlay.h"
#include "runtime-min/engine/pages.h"
#include "runtime-min/lasting.h"
#include "runtime-min/launch.h"
#include "runtime-min/supervisor/checkpoint.h"
#include "runtime-min/wire/descriptors.h"
#include "snapshotter/free_pages.h"

/* Freezing first writes out all that the guest has cached. */
#define HOLD_TIMEOUT_MS 600000

#define SUPERBLOCK_OFFSET 1024
#define INCOMPATIBLE_FEATURES_OFFSET (SUPERBLOCK_OFFSET + 0x60)
#define FEATURE_NEEDS_RECOVERY 0x4
#define LAST_ORPHAN_OFFSET (SUPERBLOCK_OFFSET + 0xe8)

/* A checkpoint, with its files open. */
struct moment {
    struct scratch folder;
    struct record record;
    struct launch files;
};

static struct moment moment_new(void)
{
    return (struct moment){{.lease = -1}, RECORD_INIT, launch_new(NULL, &(struct machine){0})};
}

static void moment_clear(struct moment *moment)
{
    launch_close(&moment->files);
    record_clear(&moment->record);
    scratch_remove(&moment->folder);
}

void captured_clear(struct captured *captured)
{
    origin_clear(&captured->origin);
    list_clear(&captured->profile);
    close_fd(&captured->disk);
    close_fd(&captured->memory);
    close_fd(&captured->devices);
    close_fd(&captured->disk_changes);
}

static bool take_moment(const struct origin *origin, struct record *record, bool with_memory,
                        struct moment *moment, struct error *error)
{
    if (!store_scratch(origin->store, &moment->folder, error) ||
        !lasting_checkpoint(record, with_memory, moment->folder.path, &moment->record, error))
        return false;
    auto_close int folder = open(moment->folder.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return launch_add_disk(origin->store, &origin->bundle, &moment->files, error) &&
           checkpoint_open(folder, with_memory, &moment->files.engine, error);
}

static bool copy_of(struct store *store, int from, int *to, struct error *error)
{
    return store_temporary_file(store, to, error) &&
           (copy_sparse(from, *to) || fail_errno(error, "cannot write to the store"));
}

static bool measure(int disk, uint64_t *size, struct error *error)
{
    return size_of_fd(disk, size) || fail_errno(error, "cannot measure the disk");
}

static bool flatten(struct store *store, const struct moment *moment, int *disk,
                    struct error *error)
{
    const struct engine_plan *plan = &moment->files.engine;
    uint64_t size = 0;
    if (!measure(plan->disks[0], &size, error) || !copy_of(store, plan->disks[0], disk, error))
        return false;
    for (size_t i = 1; i < plan->disk_count; i++) {
        if (!overlay_apply(plan->disks[i], size, *disk, error))
            return false;
    }
    return true;
}

static bool hold_disk(const struct sandbox *sandbox, struct call *hold, struct error *error)
{
    struct frame frame;
    hold->deadline_ms = monotonic_ms() + HOLD_TIMEOUT_MS;
    return call_open(sandbox, OPERATION_HOLD_DISK, NULL, hold, error) &&
           call_receive(hold, &frame, error) &&
           (frame.type != FRAME_RESULT || fields_hold_no_error(frame.payload, error));
}

static uint64_t superblock_word(int disk, uint64_t offset)
{
    unsigned char bytes[4] = {0};
    struct reader word = reader_of(bytes, sizeof bytes);
    return read_exactly_at(disk, bytes, sizeof bytes, offset) ? reader_number(&word, 4) : 0;
}

/* Orphans are files that were removed while open. They matter only if blocks are kept as they are.
 */
static bool needs_recovery(int disk, bool orphans_matter)
{
    return (superblock_word(disk, INCOMPATIBLE_FEATURES_OFFSET) & FEATURE_NEEDS_RECOVERY) ||
           (orphans_matter && superblock_word(disk, LAST_ORPHAN_OFFSET) != 0);
}

/* The disk is not trusted, so it is a guest's kernel that replays its journal, and not e2fsck. */
static bool recover(const struct origin *origin, int disk, struct error *error)
{
    struct machine machine = origin->bundle.portable.settings.machine;
    machine.cpus = 1;
    auto_launch struct launch launch = launch_new(&origin->host, &machine);
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    auto_call struct call hold = CALL_INIT;
    uint64_t size = 0;
    launch.hostname = "recovery";
    launch.env = &origin->bundle.portable.settings.env;
    launch.engine.saveable = true;
    launch.engine.disks[launch.engine.disk_count++] = reopen(disk, O_RDONLY);
    return (measure(launch.engine.disks[0], &size, error) &&
            launch_add_kernel(origin->store, &origin->bundle, &launch, error) &&
            store_temporary_file(origin->store, &launch.saved, error) &&
            launch_start(origin->store, &launch, &sandbox, error) &&
            hold_disk(&sandbox, &hold, error) &&
            sandbox_control(&sandbox, OPERATION_STOP, NULL, NULL, error) &&
            overlay_apply(launch.engine.disks[1], size, disk, error)) ||
           fail_context(error, "cannot replay the disk's journal");
}

/* Holding only saves a recovery. A paused sandbox cannot be held, and neither can a held one. */
static bool take_held_moment(const struct origin *origin, struct record *record,
                             struct moment *moment, struct error *error)
{
    struct sandbox sandbox = lasting_sandbox(record);
    auto_call struct call hold = CALL_INIT;
    bool held = hold_disk(&sandbox, &hold, error);
    if (!held && error->code == ETIMEDOUT)
        return false;
    error_clear(error);
    if (!take_moment(origin, record, false, moment, error))
        return false;
    /* Its RESULT comes with the thaw, so a later checkpoint is of a disk that can be written. */
    auto_error struct error ignored = {0};
    if (held && call_send(&hold, FRAME_END, NULL, 0, &ignored))
        call_finish(&hold, NULL, &ignored);
    return true;
}

/* 0 for a sandbox that is paused. */
static uint64_t find_kernel_note(const struct record *record)
{
    struct sandbox sandbox = lasting_sandbox(record);
    auto_buffer struct buffer settled = {0};
    auto_error struct error ignored = {0};
    sandbox_ask(&sandbox, OPERATION_SETTLE, NULL, &settled, &ignored);
    return field_number(fields_of(&settled), FIELD_ADDRESS, 0);
}

/* What the sandbox's own pages lie over: its snapshot's memory, or zeros after a cold boot. */
static bool copy_first_memory(const struct origin *origin, const struct record *record, int *memory,
                              struct error *error)
{
    const struct snapshot *snapshot = sandbox_snapshot(&origin->bundle, record);
    auto_close int first = -1;
    if (record->profile.count == 0 || (record->snapshot && !snapshot)) {
        error_set(error, ERROR_FAILURE, "the sandbox's memory is no longer there");
        return fail_hint(error, "commit it without --memory");
    }
    if (snapshot)
        return snapshot_open_memory(origin->store, &origin->bundle, snapshot, &first, error) &&
               copy_of(origin->store, first, memory, error);
    return store_temporary_file(origin->store, memory, error) &&
           (ftruncate(*memory, (off_t)origin->bundle.portable.settings.machine.memory) == 0 ||
            fail_errno(error, "cannot write to the store"));
}

static bool store_memory(struct moment *moment, uint64_t note, struct captured *captured,
                         struct error *error)
{
    const struct origin *origin = &captured->origin;
    uint64_t memory_size = origin->bundle.portable.settings.machine.memory;
    uint64_t disk_size = 0;
    uint64_t cleared = 0;
    auto_close int later_disk = -1;
    list_extend(&captured->profile, &moment->record.profile);
    if (!copy_first_memory(origin, &moment->record, &captured->memory, error) ||
        !pages_apply(moment->files.engine.pages, captured->memory, 0, memory_size, error) ||
        !free_pages_clear(captured->memory, memory_size, note, &cleared, error) ||
        !copy_of(origin->store, moment->files.engine.devices, &captured->devices, error) ||
        !flatten(origin->store, moment, &later_disk, error) ||
        !measure(later_disk, &disk_size, error) ||
        !store_temporary_file(origin->store, &captured->disk_changes, error))
        return false;
    if (cleared == 0)
        progress_note("the snapshot keeps the memory that is free, as only a running sandbox can "
                      "say which that is");
    return overlay_of_difference(captured->disk, later_disk, disk_size, captured->disk_changes,
                                 error);
}

bool sandbox_capture(struct store *store, struct record *record, bool with_memory,
                     struct captured *captured, struct error *error)
{
    struct origin *origin = &captured->origin;
    CLEANUP(moment_clear) struct moment held = moment_new();
    CLEANUP(moment_clear) struct moment whole = moment_new();
    origin->store = store;
    if (!bundle_open(store, record->bundle, &origin->bundle, error) ||
        !host_probe(store, NULL, &origin->host, error) ||
        !take_held_moment(origin, record, &held, error))
        return false;
    uint64_t note = with_memory ? find_kernel_note(record) : 0;
    return (!with_memory || take_moment(origin, record, true, &whole, error)) &&
           flatten(store, &held, &captured->disk, error) &&
           (!needs_recovery(captured->disk, with_memory) ||
            recover(origin, captured->disk, error)) &&
           (!with_memory || store_memory(&whole, note, captured, error));
}

bool captured_add_snapshot(const struct captured *captured, struct bundle *bundle,
                           struct error *error)
{
    struct store *store = captured->origin.store;
    const struct snapshot_files files = {&captured->profile, captured->memory, captured->devices,
                                         captured->disk_changes};
    auto_host struct host host = {0};
    auto_free char *why = NULL;
    bool was_emulated = text_equal(pairs_get(&captured->profile, "accelerator"), "tcg");
    if (!host_probe(store, was_emulated ? "tcg" : "auto", &host, error))
        return false;
    if (!profile_fits(&host, &captured->profile, &why)) {
        error_set(error, ERROR_FAILURE, "the sandbox's memory cannot be used here: %s", why);
        return fail_hint(error, "commit it without --memory");
    }
    if (!bundle_add_snapshot(store, bundle, &files, error))
        return false;

    struct origin origin = {store, *bundle, host};
    auto_record struct record record = RECORD_INIT;
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    record.id = new_sandbox_id();
    /* The copy has the sandbox's processes, which must not do their work on the network twice. */
    record.network_trusted = true;
    bool restored = sandbox_choose_snapshot(&origin, false, &record, error) &&
                    sandbox_start(&origin, &record, START_NEW, &sandbox, error) &&
                    sandbox_control(&sandbox, OPERATION_STATUS, NULL, NULL, error);
    *bundle = origin.bundle;
    return restored;
}
