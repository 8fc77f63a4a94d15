#include "builder/image/usage.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

/* A path is listed if it holds at least this share of all the bytes. */
#define LISTED_SHARE 50

struct open_path {
    char *path;
    uint64_t size;
    size_t row; /* where it goes: before the rows of what it holds */
};

struct survey {
    uint64_t path_count;
    uint64_t size;
    json_t *rows;
    struct open_path open[ENTRY_PATH_MAX / 2 + 2]; /* the current path and its parents */
    size_t depth;
};

static uint64_t own_size(const struct entry *entry)
{
    return entry->hard_link ? 0 : entry_stored_size(entry);
}

static bool add_to_total(void *context, const struct entry *entry, struct error *error)
{
    (void)error;
    struct survey *survey = context;
    survey->path_count++;
    survey->size += own_size(entry);
    return true;
}

static void close_path(struct survey *survey)
{
    struct open_path *closed = &survey->open[--survey->depth];
    auto_free char *path = closed->path;
    if (survey->depth == 0)
        return;
    survey->open[survey->depth - 1].size += closed->size;
    if (closed->size == 0 || closed->size < survey->size / LISTED_SHARE)
        return;
    /* A folder that is little more than one thing inside it would only repeat that row. */
    const json_t *inner = json_array_get(survey->rows, closed->row);
    uint64_t inner_size = (uint64_t)json_integer_value(json_object_get(inner, "size"));
    if (inner && closed->size - inner_size <= survey->size / LISTED_SHARE)
        return;
    json_array_insert_new(
        survey->rows, closed->row,
        json_pack("{so sI}", "path", json_from_text(path), "size", (json_int_t)closed->size));
}

static bool add_to_outline(void *context, const struct entry *entry, struct error *error)
{
    (void)error;
    struct survey *survey = context;
    size_t depth = 0;
    for (const char *next = entry->path; *next; next++)
        depth += next[0] == '/' && next[1] != '\0';
    while (survey->depth > depth)
        close_path(survey);
    survey->open[survey->depth++] =
        (struct open_path){text_copy(entry->path), own_size(entry), json_array_size(survey->rows)};
    return true;
}

bool tree_usage(struct tree *tree, json_t **usage, struct error *error)
{
    auto_free struct survey *survey = allocate(sizeof *survey);
    survey->rows = json_array();
    bool succeeded = tree_walk(tree, "/", add_to_total, survey, error) &&
                     tree_walk(tree, "/", add_to_outline, survey, error);
    while (survey->depth > 0)
        close_path(survey);
    *usage = json_pack("{sI sI so}", "count", (json_int_t)survey->path_count, "size",
                       (json_int_t)survey->size, "largest", survey->rows);
    return succeeded;
}

static int compare_packages(const void *first, const void *second)
{
    const json_t *one = *(json_t *const *)first;
    const json_t *other = *(json_t *const *)second;
    json_int_t one_size = json_integer_value(json_object_get(one, "size"));
    json_int_t other_size = json_integer_value(json_object_get(other, "size"));
    if (one_size != other_size)
        return one_size > other_size ? -1 : 1;
    return strcmp(json_string_value(json_object_get(one, "name")),
                  json_string_value(json_object_get(other, "name")));
}

json_t *packages_by_size(json_t *provenance)
{
    auto_free json_t **packages = NULL;
    size_t count = 0;
    size_t index = 0;
    json_t *package = NULL;
    json_array_foreach(json_object_get(provenance, "packages"), index, package) {
        if (json_unpack_ex(package, NULL, JSON_VALIDATE_ONLY, "{ss ss ss s?I}", "type", "name",
                           "version", "size") == 0)
            *ARRAY_APPEND(packages, count) = package;
    }
    if (packages)
        qsort(packages, count, sizeof *packages, compare_packages);
    json_t *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, packages[i]);
    return sorted;
}
