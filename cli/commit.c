#include <stdio.h>

#include "builder/image/ext4.h"
#include "builder/packages/provenance.h"
#include "cli/verbs.h"
#include "common/base/text.h"
#include "common/process/options.h"
#include "common/process/progress.h"
#include "snapshotter/capture.h"
#include "snapshotter/snapshotter.h"

#define DESCRIPTION                                                                                \
    "Makes a bundle of a running or paused sandbox, and prints its digest. It takes the files "    \
    "and\n"                                                                                        \
    "boots them afresh, with the settings of the sandbox's own bundle, but no more network than\n" \
    "the sandbox has. The sandbox goes on."

static bool check_name(const char *name, struct error *error)
{
    auto_reference struct reference parsed = {0};
    return reference_parse(name, &parsed, error) &&
           (!parsed.has_digest ||
            fail_as(error, ERROR_USAGE, "%s is a digest, which cannot be given as a name", name));
}

/* The packages are read from the files again. Only the old bundle knows its kernel. */
static bool describe(const struct origin *origin, struct tree *tree, json_t **provenance,
                     struct error *error)
{
    json_auto_t *old = NULL;
    if (!bundle_provenance(origin->store, &origin->bundle, &old, error))
        return false;
    auto_free char *base = text_format("a sandbox of %s", digest_name(&origin->bundle.digest).text);
    *provenance = provenance_make(tree, NULL, base);
    size_t index = 0;
    json_t *package = NULL;
    json_array_foreach(json_object_get(old, "packages"), index, package) {
        if (text_equal(json_string_value(json_object_get(package, "type")), "kernel"))
            json_array_append(json_object_get(*provenance, "packages"), package);
    }
    return true;
}

/*
 * A new disk is written from the files, so that nothing that was deleted is published, and the
 * free space is whole again. Memory, though, knows where every block is, so its disk was
 * cleared in place.
 */
static bool write_portable(const struct captured *captured, bool keep_blocks, struct bundle *bundle,
                           struct error *error)
{
    struct store *store = captured->origin.store;
    const struct portable *old = &captured->origin.bundle.portable;
    auto_task struct task *task = task_begin("storing the disk");
    auto_tree struct tree *tree = tree_new();
    auto_close int layer = -1;
    auto_close int disk = -1;
    auto_close int kernel = -1;
    auto_close int initramfs = -1;
    json_auto_t *provenance = NULL;
    if (!store_temporary_file(store, &layer, error) ||
        !ext4_to_layer(captured->disk, layer, error) || !tree_add_layer(tree, layer, error) ||
        !describe(&captured->origin, tree, &provenance, error) ||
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

static bool take(struct store *store, struct record *record, bool with_memory,
                 struct captured *captured, struct error *error)
{
    auto_task struct task *task = task_begin("reading the sandbox %s", record->id);
    if (!sandbox_capture(store, record, with_memory, captured, error) ||
        (with_memory && (!ext4_clear_unused(captured->disk, error) ||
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

static bool boot_afresh(struct store *store, struct bundle *bundle, struct error *error)
{
    /* The template's tests are about the state that it built, which the sandbox has left. */
    static const struct settings without_tests;
    struct snapshot_request request = {.settings = &without_tests};
    if (snapshot_make(store, bundle, &request, error))
        return true;
    if (!error->hint)
        error_set_hint(error, "--no-snapshot commits the files without booting them");
    return false;
}

bool verb_commit(int argc, char **argv, struct error *error)
{
    bool with_memory = false;
    bool no_snapshot = false;
    bool json = false;
    const struct option_row rows[] = {
        {"memory", 0, NULL, "keep its processes and memory, with any secrets in them",
         .flag = &with_memory},
        {"no-snapshot", 0, NULL, "take the files, and do not boot them", .flag = &no_snapshot},
        {"json", 0, NULL, "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {"hardtack commit [OPTIONS] ID NAME[:TAG]", DESCRIPTION, rows,
                                .least_operands = 2, .most_operands = 2};
    auto_arguments struct arguments arguments = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    if (with_memory && no_snapshot)
        return fail_as(error, ERROR_USAGE, "--memory makes a snapshot, and --no-snapshot none");

    const char *name = arguments.operands.items[1];
    auto_store struct store *store = NULL;
    auto_record struct record record = RECORD_INIT;
    auto_captured struct captured captured = CAPTURED_INIT;
    auto_bundle struct bundle bundle = {0};
    if (!check_name(name, error) || !store_open(&store, error) ||
        !record_open(store, arguments.operands.items[0], &record, error) ||
        !take(store, &record, with_memory, &captured, error) ||
        !write_portable(&captured, with_memory, &bundle, error) ||
        (with_memory && !keep_memory(&captured, &bundle, error)) ||
        (!with_memory && !no_snapshot && !boot_afresh(store, &bundle, error)) ||
        !bundle_tag(store, &bundle, name, error))
        return false;

    struct digest_text digest = digest_name(&bundle.digest);
    json_auto_t *result =
        json_pack("{si ss ss}", "version", 1, "name", name, "digest", digest.text);
    if (json)
        json_print(result);
    else
        puts(digest.text);
    return true;
}
