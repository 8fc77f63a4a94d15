#include <stdio.h>

#include "cli/verbs.h"
#include "common/process/options.h"
#include "sandboxes/commit.h"

#define DESCRIPTION                                                                                \
    "Makes a bundle of a running or paused sandbox, and prints its digest. It takes the files "    \
    "and\n"                                                                                        \
    "boots them afresh, with the settings of the sandbox's own bundle, but no more network than\n" \
    "the sandbox has. The sandbox goes on."

static bool check_name(const char *name, struct error *error)
{
    auto_reference struct reference parsed = {0};
    return reference_parse(name, &parsed, error) &&
           (!parsed.has_digest ||
            fail_as(error, ERROR_USAGE, "%s is a digest, which cannot be given as a name", name));
}

bool verb_commit(int argc, char **argv, struct error *error)
{
    bool with_memory = false;
    bool no_snapshot = false;
    bool json = false;
    const struct option_row rows[] = {
        {"memory", 0, NULL, "keep its processes and memory, with any secrets in them",
         .flag = &with_memory},
        {"no-snapshot", 0, NULL, "take the files, and do not boot them", .flag = &no_snapshot},
        {"json", 0, NULL, "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {"hardtack commit [OPTIONS] ID NAME[:TAG]", DESCRIPTION, rows,
                                .least_operands = 2, .most_operands = 2};
    auto_arguments struct arguments arguments = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    if (with_memory && no_snapshot)
        return fail_as(error, ERROR_USAGE, "--memory makes a snapshot, and --no-snapshot none");

    const char *name = arguments.operands.items[1];
    auto_store struct store *store = NULL;
    auto_record struct record record = RECORD_INIT;
    struct digest made;
    enum commit_kind kind = with_memory   ? COMMIT_MEMORY
                            : no_snapshot ? COMMIT_FILES
                                          : COMMIT_BOOTED;
    if (!check_name(name, error) || !store_open(&store, error) ||
        !record_open(store, arguments.operands.items[0], &record, error) ||
        !sandbox_commit(store, &record, kind, name, &made, error))
        return false;

    struct digest_text digest = digest_name(&made);
    json_auto_t *result =
        json_pack("{si ss ss}", "version", 1, "name", name, "digest", digest.text);
    if (json)
        json_print(result);
    else
        puts(digest.text);
    return true;
}
