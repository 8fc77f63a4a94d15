/* hardtack gc */
#include <stdio.h>

#include "bundle/upkeep/gc.h"
#include "cli/verbs.h"
#include "common/base/units.h"
#include "common/process/options.h"
#include "common/process/progress.h"

#define UNUSED_FOR_DEFAULT "30d"

static void report(const struct gc_result *result, bool json)
{
    if (json) {
        json_auto_t *value = json_pack(
            "{s:i, s:I, s:{s:I, s:I, s:I, s:I}, s:o}", "version", 1, "freed",
            (json_int_t)result->freed_bytes, "removed", "bundles", (json_int_t)result->bundles,
            "blobs", (json_int_t)result->blobs, "cached_files", (json_int_t)result->cached_files,
            "scratch_folders", (json_int_t)result->scratch_folders, "disk_use",
            store_usage_to_json(&result->usage));
        json_print(value);
        return;
    }
    printf("freed %s\n", show_size(result->freed_bytes).text);
    fflush(stdout);
    store_usage_tell(&result->usage);
}

bool verb_gc(int argc, char **argv, struct error *error)
{
    bool json = false;
    bool all = false;
    const char *max_size = NULL;
    const char *unused_for = UNUSED_FOR_DEFAULT;
    const struct option_row options[] = {
        {"max-size", .value_name = "SIZE", .text = &max_size,
         .help = "drop cached files, oldest first, until the store fits, such as 10G"},
        {"unused-for", .value_name = "TIME", .text = &unused_for,
         .help = "drop cached files not used for this long (default " UNUSED_FOR_DEFAULT ")"},
        {"all", .help = "drop every cached file that is not in use", .flag = &all},
        {"json", .help = "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack gc [OPTIONS]",
        .description =
            "Removes bundles that have no name and no sandbox, old cached files, and what\n"
            "killed commands left. It is safe at any time, and keeps every named bundle.",
        .options = options,
    };
    auto_arguments struct arguments arguments = {0};
    struct gc_request request = {.size_budget = UINT64_MAX};
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        (max_size && !parse_size(max_size, &request.size_budget, error)) ||
        !parse_duration(unused_for, &request.unused_for_ms, error))
        return false;
    if (all)
        request.size_budget = 0;

    auto_store struct store *store = NULL;
    struct gc_result result;
    if (!store_open(&store, error) || !store_collect(store, &request, &result, error))
        return false;
    report(&result, json);
    if (max_size && !all && result.usage.total > request.size_budget)
        progress_note("that is over %s, but the rest is named or in use; `hardtack rm` frees more",
                      show_size(request.size_budget).text);
    return true;
}
