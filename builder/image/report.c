#include "builder/image/report.h"

#include "builder/image/compare.h"
#include "builder/image/ext4.h"
#include "builder/image/usage.h"
#include "bundle/store/parts.h"
#include "bundle/trust/trust.h"
#include "common/base/text.h"

#define FORMAT_VERSION 1

struct survey {
    json_t *provenance;
    struct tree *tree;
    json_t *usage;
};

static void survey_clear(struct survey *survey)
{
    json_decref(survey->provenance);
    json_decref(survey->usage);
    tree_free_pointer(&survey->tree);
}

/* Without `with_data`, every file reads as zeros. */
static bool survey_read(struct store *store, const struct bundle *bundle, bool with_data,
                        struct survey *survey, struct error *error)
{
    auto_close int disk = -1;
    auto_close int layer = -1;
    survey->tree = tree_new();
    return bundle_provenance(store, bundle, &survey->provenance, error) &&
           content_open(store, &bundle->portable.disk, &disk, error) &&
           store_temporary_file(store, &layer, error) &&
           (with_data ? ext4_to_layer : ext4_to_listing)(disk, layer, error) &&
           tree_add_layer(survey->tree, layer, error) &&
           tree_usage(survey->tree, &survey->usage, error);
}

/* Adds a stored file's sizes and digest to `object`, and its compressed size to `*total`. */
static bool describe_content(struct store *store, const struct content *content, json_t *object,
                             const char *key, uint64_t *total, struct error *error)
{
    struct content_facts facts = {0};
    if (!content_describe(store, content, &facts, error))
        return false;
    *total += facts.stored_size;
    json_object_set_new(object, key,
                        json_pack("{ss sI sI sI}", "digest", digest_name(&facts.digest).text,
                                  "size", (json_int_t)content->size, "data_size",
                                  (json_int_t)facts.data_size, "stored_size",
                                  (json_int_t)facts.stored_size));
    return true;
}

static bool describe_snapshot(struct store *store, const struct snapshot *snapshot, json_t *rows,
                              uint64_t *total, struct error *error)
{
    json_auto_t *row =
        json_pack("{ss so sb}", "digest", digest_name(&snapshot->digest).text, "profile",
                  json_from_pairs(&snapshot->profile), "local", snapshot->is_local);
    uint64_t size = 0;
    if (!describe_content(store, &snapshot->memory, row, "memory", &size, error) ||
        !describe_content(store, &snapshot->memory_map, row, "memory_map", &size, error) ||
        !describe_content(store, &snapshot->devices, row, "devices", &size, error) ||
        !describe_content(store, &snapshot->disk_changes, row, "disk_changes", &size, error))
        return false;
    json_object_set_new(row, "stored_size", json_integer((json_int_t)size));
    json_array_append(rows, row);
    *total += size;
    return true;
}

static bool describe_parts(struct store *store, const struct bundle *bundle, json_t *report,
                           struct error *error)
{
    const struct portable *portable = &bundle->portable;
    uint64_t total = 0;
    if (!describe_content(store, &portable->disk, report, "disk", &total, error) ||
        !describe_content(store, &portable->kernel, report, "kernel", &total, error) ||
        !describe_content(store, &portable->initramfs, report, "initramfs", &total, error))
        return false;
    json_t *snapshots = json_array();
    json_object_set_new(report, "snapshots", snapshots);
    for (size_t i = 0; i < bundle->snapshot_count; i++) {
        if (!describe_snapshot(store, &bundle->snapshots[i], snapshots, &total, error))
            return false;
    }
    json_object_set_new(report, "stored_size", json_integer((json_int_t)total));
    return true;
}

/* The keys that vouch for the portable part, and for each snapshot. */
static bool describe_signers(struct store *store, const struct bundle *bundle, json_t *report,
                             struct error *error)
{
    auto_index struct index index = {0};
    if (!index_load(store, NULL, &bundle->digest, &index, error))
        return false;
    for (size_t i = 0; i <= bundle->snapshot_count; i++) {
        const struct digest *digest =
            i == 0 ? &bundle->portable.digest : &bundle->snapshots[i - 1].digest;
        auto_list struct list keys = {0};
        for (size_t j = 0; j < index.part_count; j++) {
            if (digest_equal(&index.parts[j].manifest.digest, digest))
                part_signers(&index.parts[j], &keys);
        }
        json_t *row = i == 0 ? report : json_array_get(json_object_get(report, "snapshots"), i - 1);
        json_object_set_new(row, "signed_by", json_from_list(&keys));
    }
    return true;
}

bool bundle_describe(struct store *store, const struct bundle *bundle, json_t **report,
                     struct error *error)
{
    *report = json_pack("{si ss ss so}", "version", FORMAT_VERSION, "digest",
                        digest_name(&bundle->digest).text, "portable",
                        digest_name(&bundle->portable.digest).text, "settings",
                        settings_to_json(&bundle->portable.settings));
    CLEANUP(survey_clear) struct survey survey = {0};
    if (!describe_parts(store, bundle, *report, error) ||
        !describe_signers(store, bundle, *report, error) ||
        !survey_read(store, bundle, false, &survey, error))
        return false;
    const char *base = json_string_value(json_object_get(survey.provenance, "base"));
    json_object_set_new(*report, "base", json_from_text(base));
    json_object_set(*report, "files", survey.usage);
    json_object_set_new(*report, "packages", packages_by_size(survey.provenance));
    return true;
}

static bool summarise(struct store *store, const struct bundle *bundle, struct survey *survey,
                      json_t *report, const char *key, struct error *error)
{
    struct content_facts disk = {0};
    struct content_facts kernel = {0};
    if (!content_describe(store, &bundle->portable.disk, &disk, error) ||
        !content_describe(store, &bundle->portable.kernel, &kernel, error) ||
        !survey_read(store, bundle, true, survey, error))
        return false;
    json_object_set_new(report, key,
                        json_pack("{ss ss ss sO sI}", "digest", digest_name(&bundle->digest).text,
                                  "disk", digest_name(&disk.digest).text, "kernel",
                                  digest_name(&kernel.digest).text, "files_size",
                                  json_object_get(survey->usage, "size"), "stored_disk_size",
                                  (json_int_t)disk.stored_size));
    return true;
}

/* Goes into objects, so that one variable of `env` gets a row of its own. */
static void compare_settings(const char *name, json_t *before, json_t *after, json_t *rows)
{
    if (json_equal(before, after))
        return;
    if (!json_is_object(before) || !json_is_object(after)) {
        json_array_append_new(
            rows, json_pack("{ss sO? sO?}", "name", name, "before", before, "after", after));
        return;
    }
    json_auto_t *both = json_copy(before);
    json_object_update_missing(both, after);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(both, key, value) {
        auto_free char *inner = text_format("%s%s%s", name, *name ? "." : "", key);
        compare_settings(inner, json_object_get(before, key), json_object_get(after, key), rows);
    }
}

bool bundles_compare(struct store *store, const struct bundle *first, const struct bundle *second,
                     json_t **report, struct error *error)
{
    CLEANUP(survey_clear) struct survey before = {0};
    CLEANUP(survey_clear) struct survey after = {0};
    json_auto_t *files = NULL;
    *report = json_pack("{si}", "version", FORMAT_VERSION);
    if (!summarise(store, first, &before, *report, "before", error) ||
        !summarise(store, second, &after, *report, "after", error) ||
        !trees_compare(before.tree, after.tree, &files, error))
        return false;
    json_auto_t *old = settings_to_json(&first->portable.settings);
    json_auto_t *new = settings_to_json(&second->portable.settings);
    json_t *settings = json_array();
    compare_settings("", old, new, settings);
    json_object_update_new(*report, json_pack("{so so sO}", "settings", settings, "packages",
                                              packages_compare(before.provenance, after.provenance),
                                              "files", files));
    return true;
}
