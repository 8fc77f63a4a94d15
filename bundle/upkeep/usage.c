#include "bundle/upkeep/usage.h"

#include <sys/stat.h>

#include "bundle/store/layout.h"
#include "bundle/store/memory_map.h"
#include "bundle/store/parts.h"
#include "common/base/units.h"
#include "common/files/file.h"
#include "common/process/progress.h"

/* A build step can nest folders without end, and each level here holds a descriptor. */
#define MEASURED_DEPTH_MAX 256

static uint64_t measure(int at, const char *path, int depth)
{
    struct stat status;
    if (fstatat(at, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t size = (uint64_t)status.st_blocks * S_BLKSIZE;
    if (!S_ISDIR(status.st_mode) || depth == MEASURED_DEPTH_MAX)
        return size / larger(1, status.st_nlink);

    auto_close int folder = openat(at, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    auto_list struct list names = {0};
    auto_error struct error unreadable = {0};
    if (folder >= 0)
        folder_list(folder, ".", &names, &unreadable);
    for (size_t i = 0; i < names.count; i++)
        size += measure(folder, names.items[i], depth + 1);
    return size;
}

uint64_t tree_measure(int at, const char *path)
{
    return measure(at, path, 0);
}

struct store_usage store_measure(struct store *store)
{
    int at = store_fd(store);
    struct store_usage usage = {
        .bundles = tree_measure(at, FOLDER_BLOBS) + tree_measure(at, FOLDER_FRAMES),
        .unpacked = tree_measure(at, FOLDER_FLAT),
        .sandboxes = tree_measure(at, FOLDER_SANDBOXES),
    };
    usage.cache = larger(tree_measure(at, FOLDER_CACHE), usage.unpacked) - usage.unpacked;
    usage.total = usage.bundles + usage.unpacked + usage.cache + usage.sandboxes +
                  tree_measure(at, FOLDER_SCRATCH) + tree_measure(at, FOLDER_PARTIAL);
    return usage;
}

json_t *store_usage_to_json(const struct store_usage *usage)
{
    return json_pack("{s:I, s:I, s:I, s:I, s:I}", "bundles", (json_int_t)usage->bundles, "unpacked",
                     (json_int_t)usage->unpacked, "cache", (json_int_t)usage->cache, "sandboxes",
                     (json_int_t)usage->sandboxes, "total", (json_int_t)usage->total);
}

void store_usage_tell(const struct store_usage *usage)
{
    progress_note("the store takes %s: bundles %s, unpacked %s, build cache %s, sandboxes %s",
                  show_size(usage->total).text, show_size(usage->bundles).text,
                  show_size(usage->unpacked).text, show_size(usage->cache).text,
                  show_size(usage->sandboxes).text);
}

bool bundle_measure(struct store *store, const struct bundle *bundle, struct bundle_usage *usage,
                    struct error *error)
{
    auto_digests struct digests blobs = {0};
    auto_digests struct digests flats = {0};
    *usage = (struct bundle_usage){0};
    for (size_t i = 0; i <= bundle->snapshot_count; i++) {
        auto_inventory struct inventory inventory = {0};
        const struct digest *part =
            i == 0 ? &bundle->portable.digest : &bundle->snapshots[i - 1].digest;
        if (!inventory_load(store, NULL, part, &inventory, error))
            return false;
        for (size_t j = 0; j < inventory.blob_count; j++) {
            if (digests_add(&blobs, &inventory.blobs[j].digest))
                usage->stored += inventory.blobs[j].size;
        }
        flat_keys(&bundle->portable, i == 0 ? NULL : &inventory.snapshot, &flats);
    }
    for (size_t i = 0; i < flats.count; i++)
        usage->unpacked +=
            tree_measure(store_fd(store), entry_path(FOLDER_FLAT, &flats.items[i]).text);
    return true;
}
