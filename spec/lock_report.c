/* A lock as people read it: its text, and what has moved. */
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/text.h"
#include "spec/lock_private.h"

#define SHORT_DIGEST_LENGTH 12

/* A package takes one line, so that a version control system shows each move as one. */
static void write_value(struct buffer *text, json_t *value, int depth, int open_depth)
{
    bool is_array = json_is_array(value);
    size_t count = is_array ? json_array_size(value) : json_object_size(value);
    if (depth == open_depth || count == 0 || json_is_string(json_array_get(value, 0))) {
        auto_free char *line = json_dumps(value, JSON_ENCODE_ANY);
        buffer_add_text(text, line);
        return;
    }
    buffer_add_text(text, is_array ? "[" : "{");
    void *member = json_object_iter(value);
    for (size_t i = 0; i < count; i++) {
        buffer_add_format(text, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (is_array) {
            write_value(text, json_array_get(value, i), depth + 1, open_depth);
            continue;
        }
        const char *name = json_object_iter_key(member);
        json_auto_t *key = json_string(name);
        write_value(text, key, 0, 0);
        buffer_add_text(text, ": ");
        write_value(text, json_object_iter_value(member), depth + 1,
                    open_depth + (depth == 2 && text_equal(name, "details")));
        member = json_object_iter_next(value, member);
    }
    buffer_add_format(text, "\n%*s%s", 2 * depth, "", is_array ? "]" : "}");
}

char *lock_text(const struct lock *lock)
{
    json_auto_t *json =
        json_pack("{si so}", "version", LOCK_FORMAT_VERSION, "entries", lock_entries_to_json(lock));
    auto_buffer struct buffer text = {0};
    write_value(&text, json, 0, 4);
    buffer_add_text(&text, "\n");
    return buffer_take_text(&text);
}

static const char *member_text(json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Adds each pin to `groups`["KIND NAME"][side], by its digest. */
static void group_pins(json_t *groups, json_t *entries, const char *side)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        json_t *pins = json_object_get(entry, "packages");
        for (size_t j = 0; j < json_array_size(pins); j++) {
            json_t *pin = json_array_get(pins, j);
            const char *kind = member_text(entry, "kind");
            const char *name = member_text(pin, "name");
            auto_free char *key = text_format("%s %s", kind, name);
            if (!json_object_get(groups, key))
                json_object_set_new(
                    groups, key,
                    json_pack("{ss ss s{} s{}}", "kind", kind, "name", name, "from", "to"));
            json_object_set(json_object_get(json_object_get(groups, key), side),
                            member_text(pin, "sha256"), json_object_get(pin, "version"));
        }
    }
}

static json_t *show_versions(json_t *versions, bool with_digests)
{
    auto_list struct list shown = {0};
    const char *sha256 = NULL;
    json_t *version = NULL;
    json_object_foreach(versions, sha256, version) {
        if (with_digests)
            list_add_format(&shown, "%s (%.*s)", json_string_value(version), SHORT_DIGEST_LENGTH,
                            sha256);
        else
            list_add(&shown, json_string_value(version));
    }
    list_sort(&shown);
    auto_free char *joined = list_join(&shown, ", ");
    return shown.count ? json_string(joined) : json_null();
}

json_t *lock_changes(const struct lock *lock)
{
    json_auto_t *groups = json_object();
    json_auto_t *entries = lock_entries_to_json(lock);
    group_pins(groups, entries, "to");
    group_pins(groups, lock->stored, "from");

    json_t *changes = json_array();
    const char *key = NULL;
    json_t *group = NULL;
    json_object_foreach(groups, key, group) {
        json_t *from = json_object_get(group, "from");
        json_t *to = json_object_get(group, "to");
        if (json_equal(from, to))
            continue;
        /* A tag, or a package that was built again, moves with no new version. */
        json_auto_t *old_versions = show_versions(from, false);
        json_auto_t *new_versions = show_versions(to, false);
        bool with_digests = json_equal(old_versions, new_versions);
        json_object_set_new(group, "from", show_versions(from, with_digests));
        json_object_set_new(group, "to", show_versions(to, with_digests));
        json_array_append(changes, group);
    }
    return changes;
}

char *lock_change_show(json_t *change)
{
    const char *kind = member_text(change, "kind");
    const char *name = member_text(change, "name");
    const char *from = member_text(change, "from");
    const char *to = member_text(change, "to");
    if (from && to)
        return text_format("~ %s %s %s -> %s", kind, name, from, to);
    return text_format("%c %s %s %s", to ? '+' : '-', kind, name, to ? to : from);
}
