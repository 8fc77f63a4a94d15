/* hardtack rm */
#include <stdio.h>

#include "bundle/store/tags.h"
#include "bundle/upkeep/gc.h"
#include "cli/verbs.h"
#include "common/base/text.h"
#include "common/process/options.h"

/* A name stands for itself, and a digest for all of its bundle's names. */
static bool find_names(struct store *store, const char *reference, struct list *names,
                       struct list *bundles, struct error *error)
{
    struct digest digest;
    if (!tag_resolve(store, reference, &digest, error))
        return false;
    list_add(bundles, digest_name(&digest).text);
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

static bool remove_all(struct store *store, const struct list *names, const struct list *bundles,
                       struct list *removed, struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        if (list_contains(removed, names->items[i]))
            continue;
        if (!tag_remove(store, names->items[i], error))
            return false;
        list_add(removed, names->items[i]);
    }
    for (size_t i = 0; i < bundles->count; i++) {
        struct digest digest;
        if (!digest_parse(bundles->items[i], &digest, error) ||
            !bundle_retire(store, &digest, error))
            return false;
    }
    return true;
}

bool verb_rm(int argc, char **argv, struct error *error)
{
    bool json = false;
    const struct option_row options[] = {{"json", .help = "print JSON", .flag = &json}, {0}};
    const struct usage usage = {
        .synopsis = "hardtack rm [OPTIONS] REF...",
        .description =
            "Removes names; a digest removes all of its bundle's. If any REF is unknown,\n"
            "nothing is removed. Sandboxes go on, and `hardtack gc` frees the space.",
        .options = options,
        .least_operands = 1,
        .most_operands = SIZE_MAX,
    };
    auto_arguments struct arguments arguments = {0};
    auto_store struct store *store = NULL;
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error))
        return false;
    auto_list struct list names = {0};
    auto_list struct list bundles = {0};
    auto_list struct list removed = {0};
    for (size_t i = 0; i < arguments.operands.count; i++) {
        if (!find_names(store, arguments.operands.items[i], &names, &bundles, error))
            return false;
    }
    if (!remove_all(store, &names, &bundles, &removed, error))
        return false;

    json_auto_t *result =
        json_pack("{s:i, s:o}", "version", 1, "removed", json_from_list(&removed));
    if (json)
        json_print(result);
    for (size_t i = 0; !json && i < removed.count; i++)
        puts(removed.items[i]);
    return true;
}
