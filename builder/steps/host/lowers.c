/*
 * The lowest folder is the whole base, and each later one is the difference that a layer made to
 * the merged tree. So links, whiteouts and changes of type are settled once, by the tree, and the
 * overlay shows exactly what the disk will hold.
 */
#include "builder/steps/host/lowers.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "builder/image/difference.h"
#include "builder/steps/host/unpacker.h"
#include "builder/steps/records.h"
#include "bundle/store/cache.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"

/* An overlay takes 500 layers, so beyond this many the lowest are merged. */
#define LOWERS_MAX 400

struct unpacking {
    struct tree *before;
    struct tree *after;
    struct mapped_ids ids;
    const char *path;
};

static bool overlay_can_use(struct store *store)
{
    static const unsigned long unfit[] = {
        OVERLAYFS_SUPER_MAGIC, NFS_SUPER_MAGIC,       V9FS_MAGIC,
        ECRYPTFS_SUPER_MAGIC,  MSDOS_SUPER_MAGIC,     0x65735546 /* FUSE */,
        0xff534d42 /* CIFS */, 0xfe534d42 /* SMB2 */,
    };
    struct statfs status = {0};
    fstatfs(store_fd(store), &status);
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        if ((unsigned long)status.f_type == unfit[i])
            return false;
    }
    return true;
}

static bool apply_change(void *unpacker, enum change change, const struct entry *entry,
                         struct error *error)
{
    return change == CHANGE_ADD ? unpacker_add(unpacker, entry, error)
                                : unpacker_hide(unpacker, entry->path, error);
}

static bool unpack(void *context, struct error *error)
{
    const struct unpacking *unpacking = context;
    auto_unpacker struct unpacker unpacker = {
        .tree = unpacking->after, .ids = unpacking->ids, .sketch_folders = true};
    return unpacker_begin(&unpacker, unpacking->path, error) &&
           trees_difference(unpacking->before, unpacking->after, apply_change, &unpacker, error) &&
           unpacker_finish(&unpacker, error);
}

/*
 * Syncing thousands of files would cost more than unpacking them. So a folder is trusted only until
 * the host restarts, and only under the map of ids that it was made with.
 */
static bool name_this_boot(const struct mapped_ids *ids, struct digest *boot, struct error *error)
{
    auto_buffer struct buffer text = {0};
    if (!file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &text, error))
        return false;
    buffer_add_format(&text, "%d %s", STEPS_VERSION, digest_name(&ids->name).text);
    *boot = digest_of(text.data, text.size);
    return true;
}

static bool make_lower(struct store *store, struct unpacking *unpacking, const struct digest *key,
                       int *lease, struct error *error)
{
    auto_scratch struct scratch scratch = {0};
    if (!store_scratch(store, &scratch, error))
        return false;
    auto_free char *path = text_format("%s/tree", scratch.path);
    unpacking->path = path;
    return user_namespace_run(unpack, unpacking, error) &&
           cache_publish_folder(store, AREA_TREES, key, path, lease, error);
}

static bool add_lower(struct lowers *lowers, int *lease, struct error *error)
{
    char *path = realpath(fd_path(*lease).text, NULL);
    if (!path)
        return fail_errno(error, "cannot find an unpacked layer");
    list_add_owned(&lowers->paths, path);
    *ARRAY_APPEND(lowers->leases, lowers->count) = take_fd(lease);
    return true;
}

bool lowers_open(struct store *store, struct layers *layers, const struct mapped_ids *ids,
                 struct lowers *lowers, struct error *error)
{
    if (!overlay_can_use(store))
        return true;
    struct digest boot;
    if (!name_this_boot(ids, &boot, error))
        return false;
    size_t first = larger(layers->base_count, layers->count / LOWERS_MAX * LOWERS_MAX);
    for (size_t depth = first; depth <= layers->count; depth++) {
        size_t below = depth == first ? 0 : depth - 1;
        struct digest parts[] = {boot, layers_digest(layers, below), layers_digest(layers, depth)};
        struct digest key = digest_of(parts, sizeof parts);
        auto_close int lease = -1;
        if (!cache_open(store, AREA_TREES, &key, &lease, error))
            return false;
        if (lease < 0) {
            struct unpacking unpacking = {.ids = *ids};
            if (!layers_tree_pair(layers, below, depth, &unpacking.before, &unpacking.after,
                                  error) ||
                !make_lower(store, &unpacking, &key, &lease, error))
                return false;
        }
        if (!add_lower(lowers, &lease, error))
            return false;
    }
    return true;
}

void lowers_clear(struct lowers *lowers)
{
    for (size_t i = 0; i < lowers->count; i++)
        close_fd(&lowers->leases[i]);
    free(lowers->leases);
    list_clear(&lowers->paths);
    *lowers = (struct lowers){0};
}
