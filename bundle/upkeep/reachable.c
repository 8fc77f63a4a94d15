#include "bundle/upkeep/reachable.h"

#include <string.h>

#include "bundle/store/layout.h"
#include "bundle/store/memory_map.h"
#include "bundle/store/parts.h"
#include "bundle/store/tags.h"
#include "bundle/upkeep/gc.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* Pins whose holders have gone are removed on the way. */
static bool find_pins(struct store *store, const struct digest *bundle, bool *is_pinned,
                      struct error *error)
{
    auto_list struct list names = {0};
    if (!folder_list(store_fd(store), FOLDER_PINS, &names, error))
        return false;
    struct digest_text prefix = digest_hex(bundle);
    for (size_t i = 0; i < names.count; i++) {
        if (!text_starts_with(names.items[i], prefix.text))
            continue;
        auto_free char *path = text_format(FOLDER_PINS "/%s", names.items[i]);
        if (faccessat(store_fd(store), path, F_OK, 0) == 0 || errno != ENOENT)
            *is_pinned = true;
        else
            unlinkat(store_fd(store), path, 0);
    }
    return true;
}

/*
 * Says whether a bundle is leased or pinned, and removes it if it is neither and has no name. The
 * write lock comes first: whoever pins holds a lease meanwhile, so one of the two is always seen.
 */
static bool examine(struct store *store, const struct digest *bundle, bool is_named, bool *is_busy,
                    struct error *error)
{
    struct entry_path path = entry_path(FOLDER_BUNDLES, bundle);
    auto_close int fd = openat(store_fd(store), path.text, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || fail_store_write(store, error);
    *is_busy = fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0;
    if (!*is_busy && !find_pins(store, bundle, is_busy, error))
        return false;
    return *is_busy || is_named || unlinkat(store_fd(store), path.text, 0) == 0 ||
           fail_store_write(store, error);
}

static bool find_named(struct store *store, struct digests *named, struct error *error)
{
    auto_tags struct tags tags = {0};
    if (!tags_list(store, &tags, error))
        return false;
    for (size_t i = 0; i < tags.count; i++)
        digests_add(named, &tags.items[i].bundle);
    if (tags.damaged_count == 0)
        return true;
    error_set(error, ERROR_FAILURE, "the record of a name is damaged");
    return fail_hint(error, HINT_REPAIR);
}

bool bundle_retire(struct store *store, const struct digest *bundle, struct error *error)
{
    auto_close int lock = -1;
    auto_digests struct digests named = {0};
    bool is_busy = false;
    return store_lock(store, &lock, error) && find_named(store, &named, error) &&
           examine(store, bundle, digests_have(&named, bundle), &is_busy, error);
}

static bool mark_part(struct store *store, const struct portable *portable,
                      const struct digest *manifest, struct reachable *reachable,
                      struct error *error)
{
    if (!digests_add(&reachable->parts, manifest))
        return true;
    auto_inventory struct inventory inventory = {0};
    if (!inventory_load(store, NULL, manifest, &inventory, error))
        return false;
    for (size_t i = 0; i < inventory.blob_count; i++)
        digests_add(&reachable->blobs, &inventory.blobs[i].digest);
    flat_keys(portable, inventory.manifest.is_snapshot ? &inventory.snapshot : NULL,
              &reachable->flats);
    return true;
}

/* Two first runs at once each keep a snapshot. The older goes when no sandbox can need it. */
static bool is_superseded(const struct bundle *bundle, size_t place)
{
    const struct snapshot *snapshot = &bundle->snapshots[place];
    for (size_t i = 0; snapshot->is_local && i < place; i++) {
        if (profile_equal(&bundle->snapshots[i].profile, &snapshot->profile))
            return true;
    }
    return false;
}

static bool mark_bundle(struct store *store, const struct digest *digest, bool is_busy,
                        struct reachable *reachable, struct error *error)
{
    auto_bundle struct bundle bundle = {0};
    if (!bundle_open_digest(store, digest, &bundle, error) ||
        !mark_part(store, &bundle.portable, &bundle.portable.digest, reachable, error))
        return false;
    digests_add(&reachable->blobs, digest);
    digests_add(&reachable->portables, &bundle.portable.digest);
    for (size_t i = 0; i < bundle.snapshot_count; i++) {
        if ((is_busy || !is_superseded(&bundle, i)) &&
            !mark_part(store, &bundle.portable, &bundle.snapshots[i].digest, reachable, error))
            return false;
    }
    return true;
}

bool reachable_find(struct store *store, struct reachable *reachable, struct error *error)
{
    auto_digests struct digests named = {0};
    auto_digests struct digests bundles = {0};
    if (!find_named(store, &named, error) || !entries_list(store, FOLDER_BUNDLES, &bundles, error))
        return false;
    for (size_t i = 0; i < bundles.count; i++) {
        const struct digest *bundle = &bundles.items[i];
        bool is_named = digests_have(&named, bundle);
        bool is_busy = false;
        if (!examine(store, bundle, is_named, &is_busy, error))
            return false;
        if (!is_named && !is_busy)
            reachable->retired_count++;
        else if (!mark_bundle(store, bundle, is_busy, reachable, error))
            return fail_context(error, "cannot tell what the bundle %s needs",
                                digest_name(bundle).text);
    }
    return true;
}

void reachable_clear(struct reachable *reachable)
{
    digests_clear(&reachable->portables);
    digests_clear(&reachable->parts);
    digests_clear(&reachable->blobs);
    digests_clear(&reachable->flats);
}
