/* hardtack verify */
#include <stdio.h>

#include "bundle/format/reference.h"
#include "bundle/upkeep/verify.h"
#include "cli/verbs.h"
#include "common/files/json.h"
#include "common/process/options.h"

static void print_json(const struct verdict *verdict, bool is_sound)
{
    json_auto_t *json = json_pack(
        "{s:i, s:b, s:{s:I, s:I, s:I}, s:o, s:o, s:o}", "version", 1, "sound", is_sound, "checked",
        "bundles", (json_int_t)verdict->bundles, "blobs", (json_int_t)verdict->blobs,
        "unpacked_files", (json_int_t)verdict->flat_files, "problems",
        json_from_list(&verdict->problems), "repairs", json_from_list(&verdict->repairs),
        "lost_names", json_from_list(&verdict->lost_names));
    json_print(json);
}

static void print_text(const struct verdict *verdict, bool is_sound)
{
    for (size_t i = 0; i < verdict->problems.count; i++)
        printf("problem: %s\n", verdict->problems.items[i]);
    for (size_t i = 0; i < verdict->repairs.count; i++)
        printf("repair: %s\n", verdict->repairs.items[i]);
    for (size_t i = 0; i < verdict->lost_names.count; i++) {
        const char *name = verdict->lost_names.items[i];
        printf("lost: %s; %s it again\n", name,
               reference_is_remote(name) ? "pull" : "build or load");
    }
    if (is_sound)
        printf("the store is sound (bundles: %llu, blobs: %llu, unpacked files: %llu)\n",
               (unsigned long long)verdict->bundles, (unsigned long long)verdict->blobs,
               (unsigned long long)verdict->flat_files);
}

bool verb_verify(int argc, char **argv, struct error *error)
{
    bool json = false;
    bool repair = false;
    const struct option_row options[] = {
        {"repair", .help = "mend what can be mended, and remove what cannot", .flag = &repair},
        {"json", .help = "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack verify [OPTIONS]",
        .description = "Checks every blob, bundle, unpacked file and name of the store.\n"
                       "It exits with 1 if damage remains.",
        .options = options,
    };
    auto_arguments struct arguments arguments = {0};
    auto_store struct store *store = NULL;
    auto_verdict struct verdict verdict = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error) ||
        !store_verify(store, repair, &verdict, error))
        return false;
    bool is_sound = repair || verdict.problems.count == 0;
    (json ? print_json : print_text)(&verdict, is_sound);
    fflush(stdout);
    if (is_sound)
        return true;
    error_set(error, ERROR_FAILURE, "the store is damaged");
    return fail_hint(error, "run `hardtack verify --repair`");
}
