#include "builder/image/compare.h"

#include <string.h>

#include "builder/image/difference.h"
#include "common/base/memory.h"
#include "common/base/text.h"

struct comparison {
    struct tree *other;
    json_t *rows; /* by path */
};

static bool compare_contents(const struct entry *before, const struct entry *after, bool *same,
                             struct error *error)
{
    *same = text_equal(before->target, after->target) &&
            before->device_major == after->device_major &&
            before->device_minor == after->device_minor;
    return !*same || contents_compare(before, after, same, error);
}

static json_t *size_to_json(const struct entry *entry)
{
    return entry && S_ISREG(entry->mode) ? json_integer((json_int_t)entry->size) : json_null();
}

static void add_row(struct comparison *comparison, const char *path, const struct entry *before,
                    const struct entry *after, const struct list *aspects)
{
    const char *change = !before ? "added" : !after ? "removed" : "changed";
    json_t *row = json_pack("{so ss so so so}", "path", json_from_text(path), "change", change,
                            "what", json_from_list(aspects), "size_before", size_to_json(before),
                            "size_after", size_to_json(after));
    json_object_set_new_nocheck(comparison->rows, path, row);
}

static bool note_removed_or_changed(void *context, const struct entry *before, struct error *error)
{
    struct comparison *comparison = context;
    auto_list struct list aspects = {0};
    struct entry after;
    if (!tree_find_exactly(comparison->other, before->path, &after)) {
        add_row(comparison, before->path, before, NULL, &aspects);
        return true;
    }

    bool same_contents = true;
    if ((before->mode & S_IFMT) != (after.mode & S_IFMT))
        list_add(&aspects, "type");
    else if (!compare_contents(before, &after, &same_contents, error))
        return false;
    if (!same_contents)
        list_add(&aspects, "content");
    if ((before->mode & ALLPERMS) != (after.mode & ALLPERMS))
        list_add(&aspects, "mode");
    if (before->uid != after.uid || before->gid != after.gid)
        list_add(&aspects, "owner");
    if (!xattrs_equal(before, &after))
        list_add(&aspects, "xattrs");
    if (aspects.count > 0)
        add_row(comparison, before->path, before, &after, &aspects);
    return true;
}

static bool note_added(void *context, const struct entry *after, struct error *error)
{
    (void)error;
    struct comparison *comparison = context;
    struct entry before;
    if (!tree_find_exactly(comparison->other, after->path, &before))
        add_row(comparison, after->path, NULL, after, &(struct list){0});
    return true;
}

json_t *rows_in_order(json_t *table)
{
    auto_list struct list keys = {0};
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach(table, key, row)
        list_add(&keys, key);
    list_sort(&keys);
    json_t *rows = json_array();
    for (size_t i = 0; i < keys.count; i++)
        json_array_append(rows, json_object_get(table, keys.items[i]));
    return rows;
}

bool trees_compare(struct tree *before, struct tree *after, json_t **rows, struct error *error)
{
    json_auto_t *table = json_object();
    bool succeeded = tree_walk(before, "/", note_removed_or_changed,
                               &(struct comparison){after, table}, error) &&
                     tree_walk(after, "/", note_added, &(struct comparison){before, table}, error);
    *rows = rows_in_order(table);
    return succeeded;
}

/* Adds each package's version to `table`, under "TYPE NAME", in the array named `side`. */
static void gather_versions(json_t *table, json_t *provenance, const char *side)
{
    size_t index = 0;
    json_t *package = NULL;
    json_array_foreach(json_object_get(provenance, "packages"), index, package) {
        const char *type = NULL;
        const char *name = NULL;
        const char *version = NULL;
        if (json_unpack(package, "{ss ss ss}", "type", &type, "name", &name, "version", &version))
            continue;
        auto_free char *key = text_format("%s %s", type, name);
        if (!json_object_get(table, key))
            json_object_set_new(
                table, key,
                json_pack("{ss ss s[] s[]}", "type", type, "name", name, "before", "after"));
        json_array_append_new(json_object_get(json_object_get(table, key), side),
                              json_string(version));
    }
}

json_t *packages_compare(json_t *before, json_t *after)
{
    json_auto_t *table = json_object();
    gather_versions(table, before, "before");
    gather_versions(table, after, "after");
    json_auto_t *changed = json_object();
    const char *key = NULL;
    json_t *row = NULL;
    json_object_foreach(table, key, row) {
        json_t *old = json_object_get(row, "before");
        json_t *new = json_object_get(row, "after");
        const char *change = json_array_size(old) == 0   ? "added"
                             : json_array_size(new) == 0 ? "removed"
                                                         : "changed";
        json_object_set_new(row, "change", json_string(change));
        if (!json_equal(old, new))
            json_object_set(changed, key, row);
    }
    return rows_in_order(changed);
}
