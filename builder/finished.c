#include "builder/finished.h"

#include <string.h>

#include "builder/steps/records.h"
#include "bundle/store/parts.h"

bool finished_recall(struct store *store, const struct digest *key, struct bundle *bundle,
                     bool *found, struct error *error)
{
    json_auto_t *record = NULL;
    if (!record_read(store, AREA_BUILDS, key, &record, error))
        return false;
    const char *name = json_string_value(json_object_get(record, "bundle"));
    auto_error struct error gone = {0};
    *found = name && bundle_open(store, name, bundle, &gone);
    if (!*found)
        bundle_clear(bundle);
    return true;
}

bool finished_remember(struct store *store, const struct digest *key, const struct bundle *bundle,
                       struct error *error)
{
    json_auto_t *record = json_pack("{s:s}", "bundle", digest_name(&bundle->digest).text);
    return record_write(store, AREA_BUILDS, key, record, error);
}

bool finished_note_snapshot(struct store *store, const struct bundle *bundle, struct error *error)
{
    return finished_remember(store, &bundle->snapshots[0].digest, bundle, error);
}

/* One that the store does not hold is only listed: it is neither restored nor signed. */
static bool may_inherit(struct store *store, const struct bundle *earlier, const struct part *part,
                        bool *may, struct error *error)
{
    json_auto_t *made_here = NULL;
    if (!record_read(store, AREA_BUILDS, &part->manifest.digest, &made_here, error))
        return false;
    *may = made_here || !bundle_find_snapshot(earlier, &part->manifest.digest);
    return true;
}

static bool open_or_write(struct store *store, const struct index *index, struct bundle *bundle,
                          struct error *error)
{
    auto_free char *text = index_encode(index);
    struct digest digest = digest_of(text, strlen(text));
    auto_error struct error is_new = {0};
    auto_transaction struct transaction *transaction = NULL;
    return bundle_open_digest(store, &digest, bundle, &is_new) ||
           (transaction_begin(store, &transaction, error) &&
            bundle_write_index(transaction, index, bundle, error));
}

bool finished_inherit(struct store *store, const struct bundle *earlier, bool snapshots,
                      struct bundle *bundle, struct error *error)
{
    if (!digest_equal(&earlier->portable.digest, &bundle->portable.digest))
        return true;
    auto_index struct index index = {0};
    auto_index struct index theirs = {0};
    if (!index_load(store, NULL, &bundle->digest, &index, error) ||
        !index_load(store, NULL, &earlier->digest, &theirs, error))
        return false;
    for (size_t i = 0; i < theirs.part_count; i++) {
        bool may = false;
        if (snapshots && !may_inherit(store, earlier, &theirs.parts[i], &may, error))
            return false;
        index_merge(&index, &theirs.parts[i], may);
    }
    struct bundle heir = {0};
    if (!open_or_write(store, &index, &heir, error))
        return false;
    bundle_clear(bundle);
    *bundle = heir;
    return true;
}
