#include "server/templates/catalog.h"

#include <string.h>

#include "bundle/store/tags.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "server/templates/names.h"

/* Long enough to read on Monday why Friday's build failed. */
#define HISTORY_KEPT_MS (UINT64_C(7) * 24 * 3600 * 1000)

static int newest_first(const void *first, const void *second)
{
    uint64_t one = ((const struct build_record *)first)->created_ms;
    uint64_t other = ((const struct build_record *)second)->created_ms;
    return (one < other) - (one > other);
}

static bool read_records(struct store *store, struct catalog *catalog, struct error *error)
{
    auto_list struct list ids = {0};
    if (!history_list(store, &ids, error))
        return false;
    catalog->records = allocate_array(ids.count + 1, sizeof *catalog->records);
    for (size_t i = 0; i < ids.count; i++) {
        struct build_record *record = &catalog->records[catalog->record_count];
        auto_error struct error problem = {0};
        if (history_read(store, ids.items[i], record, &problem)) {
            catalog->record_count++;
            continue;
        }
        build_record_clear(record);
        /* One that is gone or damaged is passed over, but a failing host must not hide any. */
        if (problem.code != 0) {
            error_move(error, &problem);
            return false;
        }
    }
    qsort(catalog->records, catalog->record_count, sizeof *catalog->records, newest_first);
    return true;
}

/* Equal builds end in one bundle. The last that asked for this very tag is the one meant. */
static const struct build_record *find_maker(const struct catalog *catalog,
                                             const struct catalog_entry *entry)
{
    const struct build_record *maker = NULL;
    for (size_t i = 0; i < catalog->record_count; i++) {
        const struct build_record *record = &catalog->records[i];
        if (record->status != BUILD_READY || !digest_equal(&record->bundle, &entry->bundle) ||
            !text_equal(record->name, entry->name))
            continue;
        if (list_contains(&record->tags, entry->tag))
            return record;
        maker = maker ?: record;
    }
    return maker;
}

bool catalog_read(struct store *store, struct catalog *catalog, struct error *error)
{
    auto_tags struct tags tags = {0};
    if (!read_records(store, catalog, error) || !tags_list(store, &tags, error))
        return false;
    for (size_t i = 0; i < tags.count; i++) {
        const struct tag *tag = &tags.items[i];
        const char *colon = strrchr(tag->name, ':');
        if (!colon || strchr(tag->name, '@'))
            continue;
        struct catalog_entry *entry = ARRAY_APPEND(catalog->entries, catalog->count);
        *entry = (struct catalog_entry){text_copy_span(tag->name, (size_t)(colon - tag->name)),
                                        text_copy(colon + 1), tag->bundle, tag->time_ms};
        entry->made_by = find_maker(catalog, entry);
        entry->build = entry->made_by ? entry->made_by->id : build_id_of(entry->bundle.bytes);
    }
    return true;
}

void catalog_clear(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++) {
        free(catalog->entries[i].name);
        free(catalog->entries[i].tag);
    }
    for (size_t i = 0; i < catalog->record_count; i++)
        build_record_clear(&catalog->records[i]);
    free(catalog->entries);
    free(catalog->records);
    *catalog = (struct catalog){0};
}

const struct catalog_entry *catalog_find(const struct catalog *catalog, const char *name,
                                         const char *tag)
{
    const struct catalog_entry *newest = NULL;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (!text_equal(entry->name, name))
            continue;
        if (text_equal(entry->tag, tag ?: STORE_DEFAULT_TAG))
            return entry;
        if (!tag && (!newest || entry->time_ms > newest->time_ms))
            newest = entry;
    }
    return newest;
}

void catalog_tidy(struct store *store)
{
    auto_error struct error ignored = {0};
    auto_catalog struct catalog catalog = {0};
    auto_list struct list ids = {0};
    auto_list struct list named = {0};
    if (!history_list(store, &ids, &ignored) || !catalog_read(store, &catalog, &ignored))
        return;
    for (size_t i = 0; i < catalog.count; i++)
        list_add(&named, catalog.entries[i].build.text);
    for (size_t i = 0; i < ids.count; i++) {
        if (history_changed_ms(store, ids.items[i]) + HISTORY_KEPT_MS < unix_ms() &&
            !list_contains(&named, ids.items[i]))
            history_remove(store, ids.items[i], &ignored);
    }
}
