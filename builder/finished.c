#include "builder/finished.h"

#include "builder/steps/records.h"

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
