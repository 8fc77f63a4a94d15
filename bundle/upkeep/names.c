#include "bundle/upkeep/names.h"

#include "bundle/format/digests.h"
#include "bundle/store/tags.h"
#include "bundle/upkeep/gc.h"
#include "bundle/writer/writer.h"

/* A name stands for itself, and a digest for all of its bundle's names. */
static bool find_names(struct store *store, const char *reference, struct list *names,
                       struct digests *bundles, struct error *error)
{
    struct digest digest;
    if (!tag_resolve(store, reference, &digest, error))
        return false;
    digests_add(bundles, &digest);
    char *name = tag_spelling(store, reference, &digest);
    if (name) {
        list_add_owned(names, name);
        return true;
    }
    size_t before = names->count;
    auto_bundle struct bundle unnamed = {0};
    return tags_of(store, &digest, names, error) &&
           (names->count > before || bundle_open(store, reference, &unnamed, error));
}

bool names_remove(struct store *store, const struct list *references, struct list *removed,
                  struct error *error)
{
    auto_list struct list names = {0};
    CLEANUP(digests_clear) struct digests bundles = {0};
    for (size_t i = 0; i < references->count; i++) {
        if (!find_names(store, references->items[i], &names, &bundles, error))
            return false;
    }
    for (size_t i = 0; i < names.count; i++) {
        if (list_contains(removed, names.items[i]))
            continue;
        if (!tag_remove(store, names.items[i], error))
            return false;
        list_add(removed, names.items[i]);
    }
    for (size_t i = 0; i < bundles.count; i++) {
        if (!bundle_retire(store, &bundles.items[i], error))
            return false;
    }
    return true;
}

bool names_move(struct store *store, const struct digest *from, const struct bundle *to,
                struct list *moved, struct error *error)
{
    auto_list struct list names = {0};
    if (!tags_of(store, from, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        auto_reference struct reference parsed = {0};
        if (!reference_parse(names.items[i], &parsed, error))
            return false;
        if (parsed.has_digest)
            continue;
        if (!bundle_tag(store, to, names.items[i], error))
            return false;
        list_add(moved, names.items[i]);
    }
    return true;
}
