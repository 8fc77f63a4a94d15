/* hardtack ls */
#include <stdio.h>
#include <string.h>

#include "bundle/store/parts.h"
#include "bundle/store/tags.h"
#include "bundle/trust/trust.h"
#include "bundle/upkeep/usage.h"
#include "cli/verbs.h"
#include "common/base/units.h"
#include "common/process/options.h"
#include "common/process/progress.h"

#define SHORT_DIGEST_LENGTH 19

struct row {
    size_t snapshot_count;
    struct list signers;
    struct bundle_usage usage;
    bool is_damaged;
};

/* One damaged bundle must not hide the others. */
static struct row examine(struct store *store, const struct tag *tag)
{
    struct row row = {0};
    auto_bundle struct bundle bundle = {0};
    auto_index struct index index = {0};
    auto_error struct error problem = {0};
    row.is_damaged = !bundle_open_digest(store, &tag->bundle, &bundle, &problem) ||
                     !index_load(store, NULL, &tag->bundle, &index, &problem) ||
                     !bundle_measure(store, &bundle, &row.usage, &problem);
    if (row.is_damaged)
        progress_note("%s: %s; `hardtack verify` tells more", tag->name, problem.message);
    else
        part_signers(&index.parts[0], &row.signers);
    row.snapshot_count = bundle.snapshot_count;
    return row;
}

static void print_json(struct store *store, const struct tags *tags,
                       const struct store_usage *usage)
{
    json_t *bundles = json_array();
    for (size_t i = 0; i < tags->count; i++) {
        const struct tag *tag = &tags->items[i];
        struct row row = examine(store, tag);
        json_array_append_new(
            bundles,
            json_pack("{s:s, s:s, s:I, s:I, s:I, s:o, s:s, s:b}", "name", tag->name, "digest",
                      digest_name(&tag->bundle).text, "size", (json_int_t)row.usage.stored,
                      "unpacked_size", (json_int_t)row.usage.unpacked, "snapshots",
                      (json_int_t)row.snapshot_count, "signed_by", json_from_list(&row.signers),
                      "named", show_time(tag->time_ms).text, "damaged", row.is_damaged));
        list_clear(&row.signers);
    }
    json_auto_t *json = json_pack("{s:i, s:o, s:o}", "version", 1, "bundles", bundles, "disk_use",
                                  store_usage_to_json(usage));
    json_print(json);
}

static void print_table(struct store *store, const struct tags *tags)
{
    int width = (int)strlen("NAME");
    for (size_t i = 0; i < tags->count; i++)
        width = (int)larger((uint64_t)width, strlen(tags->items[i].name));
    printf("%-*s  %-*s  %10s  %10s  %9s  %-6s  %s\n", width, "NAME", SHORT_DIGEST_LENGTH, "DIGEST",
           "SIZE", "UNPACKED", "SNAPSHOTS", "SIGNED", "NAMED");
    for (size_t i = 0; i < tags->count; i++) {
        const struct tag *tag = &tags->items[i];
        struct row row = examine(store, tag);
        printf("%-*s  %.*s  %10s  %10s  %9zu  %-6s  %s\n", width, tag->name, SHORT_DIGEST_LENGTH,
               digest_name(&tag->bundle).text,
               row.is_damaged ? "damaged" : show_size(row.usage.stored).text,
               show_size(row.usage.unpacked).text, row.snapshot_count,
               row.signers.count > 0 ? "yes" : "no", show_time(tag->time_ms).text);
        list_clear(&row.signers);
    }
    fflush(stdout);
}

bool verb_ls(int argc, char **argv, struct error *error)
{
    bool json = false;
    bool quiet = false;
    const struct option_row options[] = {
        {"json", .help = "print JSON", .flag = &json},
        {"quiet", 'q', .help = "print the names alone", .flag = &quiet},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack ls [OPTIONS]",
        .description = "Lists the bundles that have names, and what takes the store's space.\n"
                       "SIZE is compressed, and counts what a bundle shares with others.",
        .options = options,
    };
    auto_arguments struct arguments arguments = {0};
    auto_store struct store *store = NULL;
    auto_tags struct tags tags = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error) ||
        !tags_list(store, &tags, error))
        return false;
    if (tags.damaged_count > 0)
        progress_note("the record of a name is damaged; `hardtack verify` tells more");
    if (quiet && !json) {
        for (size_t i = 0; i < tags.count; i++)
            puts(tags.items[i].name);
        return true;
    }
    struct store_usage space = store_measure(store);
    if (json) {
        print_json(store, &tags, &space);
    } else {
        print_table(store, &tags);
        store_usage_tell(&space);
    }
    return true;
}
