/* hardtack rm */
#include <stdio.h>

#include "bundle/upkeep/names.h"
#include "cli/verbs.h"
#include "common/process/options.h"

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
    auto_list struct list removed = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error) ||
        !names_remove(store, &arguments.operands, &removed, error))
        return false;

    json_auto_t *result =
        json_pack("{s:i, s:o}", "version", 1, "removed", json_from_list(&removed));
    if (json)
        json_print(result);
    for (size_t i = 0; !json && i < removed.count; i++)
        puts(removed.items[i]);
    return true;
}
