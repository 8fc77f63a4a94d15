#include "sandboxes/commit.h"

#include <fcntl.h>

#include "builder/guest_files.h"
#include "builder/image/ext4.h"
#include "builder/image/layer.h"
#include "builder/packages/provenance.h"
#include "common/base/text.h"
#include "common/process/progress.h"
#include "machine/trust.h"
#include "sandboxes/lasting.h"
#include "snapshotter/commit.h"
#include "snapshotter/narrower.h"
#include "snapshotter/snapshotter.h"
#include "snapshotter/tidy.h"

/* The packages are read from the files again. Only the old bundle knows its kernel. */
static bool describe(const struct origin *origin, struct tree *tree, json_t **provenance,
                     struct error *error)
{
    json_auto_t *old = NULL;
    if (!bundle_provenance(origin->store, &origin->bundle, &old, error))
        return false;
    auto_free char *base =
        text_format(BASE_OF_A_COMMIT "%s", digest_name(&origin->bundle.digest).text);
    *provenance = provenance_make(tree, NULL, base, old);
    return true;
}

/* They lead to the authority of the sandbox's secrets, which is not on its disk. */
static bool drop_trust_links(struct store *store, struct tree *tree, struct error *error)
{
    auto_free char *folder = tree_resolve(tree, TRUST_LINKS_FOLDER);
    auto_list struct list names = {0};
    if (!folder || !tree_list(tree, folder, &names))
        return true;
    auto_close int layer = -1;
    CLEANUP(layer_writer_free_pointer) struct layer_writer *writer = NULL;
    bool written = store_temporary_file(store, &layer, error) && layer_begin(layer, &writer, error);
    for (size_t i = 0; written && i < names.count; i++) {
        auto_free char *path = text_format("%s/%s", folder, names.items[i]);
        struct entry entry;
        if (tree_find(tree, path, false, &entry) && S_ISLNK(entry.mode) &&
            trust_is_link(entry.target))
            written = layer_remove(writer, path, error);
    }
    return written && layer_finish(writer, error) && tree_add_layer(tree, layer, error);
}

/*
 * A new disk is written from the files, so that nothing that was deleted is published, and the
 * free space is whole again. Linux's memory, though, knows where every block is, so its disk was
 * cleared in place.
 */
static bool write_portable(const struct captured *captured, const struct fifos *fifos,
                           struct bundle *bundle, struct error *error)
{
    const struct origin *origin = captured->launch.plan.origin;
    struct store *store = origin->store;
    const struct portable *old = &origin->bundle.portable;
    bool keep_blocks = captured->used_disk >= 0;
    auto_task struct task *task = task_begin("storing the disk");
    auto_tree struct tree *tree = tree_new();
    auto_close int layer = -1;
    auto_close int disk = -1;
    auto_close int kernel = -1;
    auto_close int initramfs = -1;
    json_auto_t *provenance = NULL;
    if (!store_temporary_file(store, &layer, error) ||
        !ext4_to_layer(captured->disk, layer, error) || !tree_add_layer(tree, layer, error) ||
        !guest_files_add(store, captured->launch.guest, fifos, tree, error) ||
        !drop_trust_links(store, tree, error) || !describe(origin, tree, &provenance, error) ||
        !content_open(store, &old->kernel, &kernel, error) ||
        !content_open(store, &old->initramfs, &initramfs, error))
        return false;
    if (!keep_blocks && (!store_temporary_file(store, &disk, error) ||
                         !ext4_write(tree, old->settings.machine.disk, disk, error)))
        return false;
    const struct portable_files files = {.disk = keep_blocks ? captured->disk : disk,
                                         .kernel = kernel,
                                         .initramfs = initramfs,
                                         .protocol = old->protocol,
                                         .settings = &old->settings,
                                         .provenance = provenance};
    if (!bundle_write(store, &files, bundle, error))
        return false;
    task_succeed(task);
    return true;
}

/* Holding only saves a recovery. A paused sandbox cannot be held, and neither can a held one. */
static bool save(struct record *record, bool with_memory, const char *folder, struct record *saved,
                 struct error *error)
{
    struct sandbox sandbox = lasting_sandbox(record);
    auto_call struct call hold = CALL_INIT;
    bool held = !with_memory && disk_hold(&sandbox, &hold, error);
    if (!held && error->code == ETIMEDOUT)
        return false;
    error_clear(error);
    if (!lasting_checkpoint(record, with_memory, folder, saved, error))
        return false;
    auto_error struct error ignored = {0};
    if (held)
        disk_release(&hold, &ignored);
    return true;
}

/* The bundle comes with no more network than the sandbox has. */
static bool open_origin(const struct record *saved, bool with_memory, struct origin *origin,
                        const struct snapshot **snapshot, struct error *error)
{
    if (!(!with_memory || saved->profile.count > 0 ||
          fail(error, "the sandbox's memory is no longer there")) ||
        !lasting_open_origin(saved, with_memory, origin, snapshot, error))
        return with_memory && fail_hint(error, "commit it without --memory");
    /* The sandbox's machine will be the new bundle's own. */
    origin->bundle.portable.settings.machine = guest_plan_new(origin).machine;
    pairs_remove(&origin->host.profile, PROFILE_SIZE);
    if (saved->network_source == NETWORK_OF_BUNDLE)
        return true;
    struct network_setting *network = &origin->bundle.portable.settings.network;
    auto_network_setting struct network_setting wider = *network;
    *network = (struct network_setting){0};
    return network_narrower(&saved->network, &wider, network, error);
}

/* A paused sandbox is asked by way of a copy. If its memory is lost, so are they. */
static bool find_fifos(struct record *record, const struct record *saved, int folder,
                       struct store *store, struct fifos *fifos, struct error *error)
{
    struct sandbox running = lasting_sandbox(record);
    if (saved->profile.count == 0)
        return record->state != SANDBOX_RUNNING || fifos_find(&running, fifos, error);
    auto_origin struct origin origin = {.store = store};
    auto_error struct error lost = {0};
    const struct snapshot *snapshot = NULL;
    if (!lasting_open_origin(saved, true, &origin, &snapshot, &lost))
        return true;
    auto_launch struct launch launch = launch_new(&origin);
    auto_sandbox struct sandbox copy = SANDBOX_INIT;
    launch.plan.saved = folder;
    launch.plan.snapshot = snapshot;
    launch.plan.boots = false;
    launch.had_mounts = saved->mounts.count > 0;
    if (machine_start_copy(&launch, &copy, &lost))
        return fifos_find(&copy, fifos, error);
    if (lost.code == ENOEXEC)
        return true;
    error_move(error, &lost);
    return false;
}

static bool take(struct record *record, bool with_memory, struct origin *origin,
                 struct captured *captured, struct fifos *fifos, struct error *error)
{
    auto_task struct task *task = task_begin("reading the sandbox %s", record->id);
    auto_scratch struct scratch scratch = {.lease = -1};
    auto_record struct record saved = RECORD_INIT;
    const struct snapshot *snapshot = NULL;
    if (!store_scratch(origin->store, &scratch, error) ||
        !save(record, with_memory, scratch.path, &saved, error) ||
        !open_origin(&saved, with_memory, origin, &snapshot, error))
        return false;
    /* With memory they stay there, and would be listed twice if the disk had them too. */
    if (origin->host.engine->export_changes && !with_memory &&
        !find_fifos(record, &saved, scratch.lease, origin->store, fifos, error))
        return false;
    captured->launch = launch_new(origin);
    captured->launch.plan.saved = scratch.lease;
    captured->launch.plan.snapshot = snapshot;
    captured->launch.plan.boots = !with_memory;
    captured->launch.had_mounts = saved.mounts.count > 0;
    if (!captured_read(captured, error) ||
        (captured->used_disk >= 0 && (!ext4_clear_unused(captured->disk, error) ||
                                      !ext4_clear_unused(captured->used_disk, error))))
        return false;
    task_succeed(task);
    return true;
}

static bool keep_memory(const struct captured *captured, struct bundle *bundle, struct error *error)
{
    auto_task struct task *task = task_begin("storing the memory, and testing a restored copy");
    if (!captured_add_snapshot(captured, bundle, error))
        return false;
    task_succeed(task);
    return true;
}

static bool boot_afresh(struct store *store, const char *engine, struct bundle *bundle,
                        struct error *error)
{
    /* The template's tests are about the state that it built, which the sandbox has left. */
    static const struct settings without_tests;
    struct snapshot_request request = {.wish.engine = engine, .settings = &without_tests};
    if (snapshot_make(store, bundle, &request, error))
        return true;
    if (!error->hint)
        error_set_hint(error, "--no-snapshot commits the files without booting them");
    return false;
}

bool sandbox_commit(struct store *store, struct record *record, enum commit_kind kind,
                    const char *name, struct digest *made, struct error *error)
{
    auto_origin struct origin origin = {.store = store};
    auto_captured struct captured captured = {.disk = -1, .used_disk = -1};
    auto_fifos struct fifos fifos = {0};
    auto_bundle struct bundle bundle = {0};
    if (!take(record, kind == COMMIT_MEMORY, &origin, &captured, &fifos, error) ||
        !write_portable(&captured, &fifos, &bundle, error) ||
        (kind == COMMIT_MEMORY && !keep_memory(&captured, &bundle, error)) ||
        (kind == COMMIT_BOOTED && !boot_afresh(store, record->engine, &bundle, error)))
        return false;
    *made = bundle.digest;
    return bundle_tag_result(store, &bundle, name, error);
}
