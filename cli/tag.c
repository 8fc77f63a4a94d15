/* hardtack tag */
#include "bundle/store/tags.h"
#include "bundle/writer/writer.h"
#include "cli/verbs.h"
#include "common/process/options.h"

bool verb_tag(int argc, char **argv, struct error *error)
{
    bool json = false;
    const struct option_row options[] = {{"json", .help = "print JSON", .flag = &json}, {0}};
    const struct usage usage = {
        .synopsis = "hardtack tag [OPTIONS] REF NAME",
        .description = "Gives a bundle another name: name[:tag] or host/name[:tag].\n"
                       "If another bundle has that name, it loses it.",
        .options = options,
        .least_operands = 2,
        .most_operands = 2,
    };
    auto_arguments struct arguments arguments = {0};
    auto_store struct store *store = NULL;
    auto_bundle struct bundle bundle = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error) ||
        !bundle_open(store, arguments.operands.items[0], &bundle, error) ||
        !bundle_tag(store, &bundle, arguments.operands.items[1], error))
        return false;
    if (json) {
        auto_free char *name = tag_spelling(store, arguments.operands.items[1], &bundle.digest);
        json_auto_t *result = json_pack("{s:i, s:s?, s:s}", "version", 1, "name", name, "digest",
                                        digest_name(&bundle.digest).text);
        json_print(result);
    }
    return true;
}
