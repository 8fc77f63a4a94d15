/*
 * The one door by which a bundle becomes usable. All that it says is checked here, so that a
 * restore can go from the index straight to each part's config.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "bundle/store/arrival.h"
#include "bundle/store/chores.h"
#include "bundle/store/layout.h"
#include "bundle/store/parts.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* With `lacks_chunks`, that is said there, and is no failure. */
static bool check_part(struct transaction *transaction, const struct part *part,
                       const struct digest *portable, bool *lacks_chunks, struct digest *config,
                       struct error *error)
{
    auto_inventory struct inventory inventory = {0};
    if (!inventory_load(transaction_store(transaction), transaction, &part->manifest.digest,
                        &inventory, error))
        return false;
    if (inventory.manifest.is_snapshot != part->is_snapshot ||
        inventory.blobs[0].size != part->manifest.size ||
        (part->is_snapshot && !profile_equal(&inventory.snapshot.profile, &part->profile)))
        return fail(error, "the part %s is not what the index says it is",
                    digest_name(&part->manifest.digest).text);
    if (part->is_snapshot && !snapshot_check_binding(&inventory.snapshot, portable, error))
        return false;
    *config = inventory.manifest.config.digest;
    for (size_t i = 0; i < inventory.blob_count; i++) {
        if (transaction_has(transaction, &inventory.blobs[i]))
            continue;
        if (!lacks_chunks || i < inventory.first_chunk)
            return fail_as(error, ERROR_NOT_FOUND, "the blob %s is missing",
                           digest_name(&inventory.blobs[i].digest).text);
        *lacks_chunks = true;
        break;
    }
    return true;
}

/* This comes before the part is marked as held. A NULL `source` says that it is whole. */
static bool mark_arriving(struct store *store, const struct digest *portable, const char *source,
                          struct error *error)
{
    int at = store_fd(store);
    struct entry_path path = entry_path(FOLDER_ARRIVING, portable);
    auto_free char *present = arrival_source(store, portable);
    if (!source)
        return !present || ((unlinkat(at, path.text, 0) == 0 || fail_store_write(store, error)) &&
                            folder_sync(at, FOLDER_ARRIVING, error));
    /* Another may have completed it meanwhile. */
    if (present ? text_equal(present, source) : part_is_held(store, portable))
        return true;
    unlinkat(at, FOLDER_ARRIVING "/new", 0);
    return folder_make(at, FOLDER_ARRIVING, 0700, error) &&
           ((symlinkat(source, at, FOLDER_ARRIVING "/new") == 0 &&
             renameat(at, FOLDER_ARRIVING "/new", at, path.text) == 0) ||
            fail_store_write(store, error)) &&
           folder_sync(at, FOLDER_ARRIVING, error) && (present || folder_sync(at, ".", error));
}

static bool mark_held(struct store *store, const struct part *part, const struct digest *config,
                      struct error *error)
{
    return blob_link_make(store, entry_path(FOLDER_PARTS, &part->manifest.digest).text, config) ||
           fail_store_write(store, error);
}

/* Makes a file, once the parts that it stands for are durably marked. O_TRUNC resets its standing.
 */
static bool mark_usable(struct store *store, const char *folder, const struct digest *digest,
                        int flags, struct error *error)
{
    if (!folder_sync(store_fd(store), FOLDER_PARTS, error))
        return false;
    auto_close int fd = openat(store_fd(store), entry_path(folder, digest).text,
                               O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    return (fd >= 0 || fail_store_write(store, error)) &&
           folder_sync(store_fd(store), folder, error);
}

bool transaction_commit_early(struct transaction *transaction, const struct digest *index,
                              const char *source, struct bundle *bundle, struct error *error)
{
    struct store *store = transaction_store(transaction);
    auto_index struct index parsed = {0};
    if (!index_load(store, transaction, index, &parsed, error))
        return false;

    struct digest configs[INDEX_PARTS_MAX];
    bool is_whole[INDEX_PARTS_MAX] = {false};
    const struct digest *portable = &parsed.parts[0].manifest.digest;
    bool lacks_chunks = false;
    for (size_t i = 0; i < parsed.part_count; i++) {
        is_whole[i] = check_part(transaction, &parsed.parts[i], portable,
                                 i == 0 && source ? &lacks_chunks : NULL, &configs[i], error);
        if (!is_whole[i] && (i == 0 || error->kind != ERROR_NOT_FOUND)) {
            error->kind = ERROR_FAILURE;
            return false;
        }
        error_clear(error);
    }

    /* One that was removed while it arrived must not come back with its last chunks. */
    auto_free char *was_arriving = source ? NULL : arrival_source(store, portable);
    auto_close int lock = -1;
    if (!transaction_settle(transaction, &lock, error) ||
        !mark_arriving(store, portable, lacks_chunks ? source : NULL, error))
        return false;
    for (size_t i = 0; i < parsed.part_count; i++) {
        if (is_whole[i] && !mark_held(store, &parsed.parts[i], &configs[i], error))
            return false;
    }
    return mark_usable(store, FOLDER_BUNDLES, index, was_arriving ? 0 : O_TRUNC, error) &&
           bundle_open_digest(store, index, bundle, error);
}

bool transaction_commit(struct transaction *transaction, const struct digest *index,
                        struct bundle *bundle, struct error *error)
{
    return transaction_commit_early(transaction, index, NULL, bundle, error);
}

bool transaction_commit_local(struct transaction *transaction, const struct digest *portable,
                              const struct part *part, struct error *error)
{
    struct store *store = transaction_store(transaction);
    struct entry_path folder = entry_path(FOLDER_LOCAL, portable);
    struct digest config;
    auto_close int lock = -1;
    if (!check_part(transaction, part, portable, NULL, &config, error) ||
        !transaction_settle(transaction, &lock, error) || !mark_held(store, part, &config, error))
        return false;
    if (mkdirat(store_fd(store), folder.text, 0700) < 0 && errno != EEXIST)
        return fail_store_write(store, error);
    chores_add(store, CHORE_TRIM);
    return folder_sync(store_fd(store), FOLDER_LOCAL, error) &&
           mark_usable(store, folder.text, &part->manifest.digest, O_TRUNC, error);
}
