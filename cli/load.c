/* hardtack load */
#include <stdio.h>

#include "bundle/archive/archive.h"
#include "bundle/writer/writer.h"
#include "cli/verbs.h"
#include "common/process/options.h"
#include "common/process/progress.h"

bool verb_load(int argc, char **argv, struct error *error)
{
    bool json = false;
    const char *tag = NULL;
    auto_list struct list keys = {0};
    const struct option_row options[] = {
        {"tag", 't', "NAME[:TAG]", "name it so, whatever the file says", .text = &tag},
        {"verify-key", .value_name = "FILE", .list = &keys,
         .help = "require a signature by this public key, or by any one if repeated"},
        {"json", .help = "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack load [OPTIONS] FILE",
        .description = "Checks a saved bundle, adds it to the store, and prints its digest.\n"
                       "FILE may also be - or the folder of an OCI layout.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    auto_arguments struct arguments arguments = {0};
    auto_reference struct reference wanted = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        (tag && !reference_parse(tag, &wanted, error)))
        return false;
    auto_free char *name = tag ? reference_text(&wanted) : NULL;
    auto_store struct store *store = NULL;
    auto_bundle struct bundle bundle = {0};
    if (!store_open(&store, error) ||
        !archive_import(store, arguments.operands.items[0], &keys, &bundle, &name, error) ||
        (name && !bundle_tag(store, &bundle, name, error)))
        return false;

    if (name)
        progress_note("loaded %s", name);
    else
        progress_note(
            "the file suggests no name; give one with `hardtack tag`, or `gc` removes it");
    json_auto_t *result = json_pack("{s:i, s:s?, s:s}", "version", 1, "name", name, "digest",
                                    digest_name(&bundle.digest).text);
    if (json)
        json_print(result);
    else
        puts(digest_name(&bundle.digest).text);
    return true;
}
