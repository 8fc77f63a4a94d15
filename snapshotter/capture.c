#include "snapshotter/capture.h"

#include <fcntl.h>

#include "bundle/writer/writer.h"
#include "common/base/text.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "engine/qemu/checkpoint.h"
#include "engine/qemu/overlay.h"
#include "engine/qemu/pages.h"
#include "machine/launch.h"
#include "sandboxes/lasting.h"
#include "snapshotter/narrower.h"
#include "snapshotter/tidy.h"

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
    close_fd(&captured->disk);
    close_fd(&captured->memory);
    close_fd(&captured->devices);
    close_fd(&captured->used_disk);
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

static uint64_t superblock_word(int disk, uint64_t offset)
{
    unsigned char bytes[4] = {0};
    struct reader word = reader_of(bytes, sizeof bytes);
    return read_exactly_at(disk, bytes, sizeof bytes, offset) ? reader_number(&word, 4) : 0;
}

static bool needs_recovery(int disk)
{
    return superblock_word(disk, INCOMPATIBLE_FEATURES_OFFSET) & FEATURE_NEEDS_RECOVERY;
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
            disk_hold(&sandbox, &hold, error) &&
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
    bool held = disk_hold(&sandbox, &hold, error);
    if (!held && error->code == ETIMEDOUT)
        return false;
    error_clear(error);
    if (!take_moment(origin, record, false, moment, error))
        return false;
    auto_error struct error ignored = {0};
    if (held)
        disk_release(&hold, &ignored);
    return true;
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

static bool take_files(struct record *record, struct captured *captured, struct error *error)
{
    struct origin *origin = &captured->origin;
    CLEANUP(moment_clear) struct moment held = moment_new();
    return host_probe(origin->store, NULL, &origin->host, error) &&
           take_held_moment(origin, record, &held, error) &&
           flatten(origin->store, &held, &captured->disk, error) &&
           (!needs_recovery(captured->disk) || recover(origin, captured->disk, error));
}

static bool find_host(struct origin *origin, const struct list *profile, struct error *error)
{
    auto_free char *why = NULL;
    bool was_emulated = text_equal(pairs_get(profile, "accelerator"), "tcg");
    if (!host_probe(origin->store, was_emulated ? "tcg" : "auto", &origin->host, error))
        return false;
    if (profile_fits(&origin->host, profile, &why))
        return true;
    error_set(error, ERROR_FAILURE, "the sandbox's memory cannot be used here: %s", why);
    return fail_hint(error, "commit it without --memory");
}

static bool take_machine(struct record *record, struct captured *captured, struct error *error)
{
    struct origin *origin = &captured->origin;
    struct store *store = origin->store;
    CLEANUP(moment_clear) struct moment moment = moment_new();
    if (!take_moment(origin, record, true, &moment, error) ||
        !copy_first_memory(origin, &moment.record, &captured->memory, error) ||
        !find_host(origin, &moment.record.profile, error) ||
        !pages_apply(moment.files.engine.pages, captured->memory, 0,
                     origin->bundle.portable.settings.machine.memory, error) ||
        !flatten(store, &moment, &captured->used_disk, error))
        return false;
    captured->devices = take_fd(&moment.files.engine.devices);
    /* Files that were removed while open stay on the snapshot's disk, for its processes. */
    return machine_tidy(origin, captured->memory, captured->used_disk, &captured->devices, error) &&
           copy_of(store, captured->used_disk, &captured->disk, error) &&
           (superblock_word(captured->disk, LAST_ORPHAN_OFFSET) == 0 ||
            recover(origin, captured->disk, error));
}

bool sandbox_capture(struct store *store, struct record *record, bool with_memory,
                     struct captured *captured, struct error *error)
{
    struct origin *origin = &captured->origin;
    origin->store = store;
    if (!bundle_open(store, record->bundle, &origin->bundle, error))
        return false;
    struct network_setting *network = &origin->bundle.portable.settings.network;
    if (record_has_own_network(record)) {
        auto_network_setting struct network_setting wider = *network;
        *network = (struct network_setting){0};
        if (!network_narrower(&record->network, &wider, network, error))
            return false;
    }
    return with_memory ? take_machine(record, captured, error)
                       : take_files(record, captured, error);
}

bool captured_add_snapshot(const struct captured *captured, struct bundle *bundle,
                           struct error *error)
{
    struct store *store = captured->origin.store;
    const struct host *host = &captured->origin.host;
    auto_close int changes = -1;
    uint64_t disk_size = 0;
    if (!measure(captured->disk, &disk_size, error) ||
        !store_temporary_file(store, &changes, error) ||
        !overlay_of_difference(captured->disk, captured->used_disk, disk_size, changes, error))
        return false;
    const struct snapshot_files files = {&host->profile, captured->memory, captured->devices,
                                         changes};
    if (!bundle_add_snapshot(store, bundle, &files, error))
        return false;

    struct origin origin = {store, *bundle, *host};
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
