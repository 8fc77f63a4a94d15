#include "server/templates/names.h"

#include <string.h>

#include "bundle/store/tags.h"
#include "common/base/text.h"
#include "server/examples.h"
#include "server/fleet/hooks.h"
#include "server/templates/shared.h"

/* In one request. Each is an argument of the build. */
#define TAGS_MAX 100

void error_set_no_template(struct error *error, const char *name)
{
    auto_free char *command = example_build_command(name);
    error_set(error, ERROR_NOT_FOUND, "the template '%s' was not found", name);
    if (command)
        error_set_hint(error, "build it with `%s`", command);
    else
        error_set_hint(error, "build it with `hardtack build -t %s PATH`, or with Template.build()",
                       name);
}

const char *tag_for_api(const char *tag)
{
    return text_equal(tag, STORE_DEFAULT_TAG) ? API_DEFAULT_TAG : tag;
}

const char *tag_for_store(const char *tag)
{
    return !tag || text_equal(tag, API_DEFAULT_TAG) ? STORE_DEFAULT_TAG : tag;
}

bool template_name_parse(const char *text, struct template_name *parsed, struct error *error)
{
    const char *last = strrchr(text, '/') ?: text;
    const char *colon = strchrnul(last, ':');
    parsed->name = text_copy_span(text, (size_t)(colon - text));
    parsed->tag = *colon ? text_copy(colon + 1) : NULL;
    text_to_lower(parsed->name);

    auto_free char *whole = text_format("%s:%s", parsed->name, tag_for_store(parsed->tag));
    auto_reference struct reference reference = {0};
    if (reference_parse(whole, &reference, error) && !reference.has_digest)
        return true;
    error_set(error, ERROR_USAGE, "'%.300s' is not a template's name", text);
    return fail_hint(error, "write NAME or NAME:TAG, in letters and digits with - _ or . between");
}

bool template_name_parse_new(const char *text, struct template_name *parsed, struct error *error)
{
    return template_name_parse(text, parsed, error) &&
           (!reference_is_remote(parsed->name) ||
            fail_as(error, ERROR_USAGE, "'%s' begins with a registry's host", text));
}

const char *template_without_team(const char *name)
{
    const char *slash = strchr(name, '/');
    return slash && !reference_is_remote(name) ? slash + 1 : NULL;
}

void template_name_clear(struct template_name *parsed)
{
    free(parsed->name);
    free(parsed->tag);
    *parsed = (struct template_name){0};
}

bool template_tags_parse(const struct list *given, struct list *tags, struct error *error)
{
    if (given->count > TAGS_MAX)
        return fail_as(error, ERROR_USAGE, "there are more tags than the limit of %d", TAGS_MAX);
    for (size_t i = 0; i < given->count; i++) {
        const char *tag = tag_for_store(given->items[i]);
        auto_free char *whole = text_format("name:%s", tag);
        auto_reference struct reference reference = {0};
        if (!reference_parse(whole, &reference, error) || !reference.tag || reference.host ||
            is_build_id(tag)) {
            error_set(error, ERROR_USAGE, "'%.200s' is not a tag", tag);
            return fail_hint(error, "use letters, digits, - _ and . but not the form of a UUID");
        }
        if (!list_contains(tags, tag))
            list_add(tags, tag);
    }
    return true;
}

/* These searches leave `names` empty if there is no such thing. They take over `reference`. */
static bool take_if_stored(const struct server *server, char *reference, const char *name,
                           struct template_names *names, struct error *error)
{
    auto_free char *owned = reference;
    struct digest bundle;
    if (!tag_resolve(server->store, owned, &bundle, error)) {
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        error_clear(error);
        return true;
    }
    *names = (struct template_names){take_pointer(owned), text_copy(name)};
    return true;
}

/* `name` may be NULL. A build that has lost its tags lasts until `gc`. */
static bool find_build(const struct server *server, const char *name, const char *id,
                       struct template_names *names, struct error *error)
{
    auto_catalog struct catalog catalog = {0};
    if (!catalog_read(server->store, &catalog, error))
        return false;
    for (size_t i = 0; i < catalog.count; i++) {
        const struct catalog_entry *entry = &catalog.entries[i];
        if (text_equal(entry->build.text, id) && (!name || text_equal(entry->name, name)))
            return take_if_stored(server, text_copy(digest_name(&entry->bundle).text), entry->name,
                                  names, error);
    }
    for (size_t i = 0; i < catalog.record_count; i++) {
        const struct build_record *record = &catalog.records[i];
        if (record->status == BUILD_READY && text_equal(record->id.text, id) &&
            (!name || text_equal(record->name, name)))
            return take_if_stored(server, text_copy(digest_name(&record->bundle).text),
                                  record->name, names, error);
    }
    return true;
}

/* With no `name`, `tag` is a build's id. */
static bool find_shared(const struct server *server, const char *name, const char *tag,
                        struct template_names *names, struct error *error)
{
    auto_catalog struct catalog catalog = {0};
    if (!names->reference && !shared_add(server, &catalog, error))
        return false;
    for (size_t i = 0; i < catalog.count; i++) {
        const struct catalog_entry *entry = &catalog.entries[i];
        if ((!name || text_equal(entry->name, name)) &&
            (text_equal(entry->tag, tag_for_store(tag)) || text_equal(entry->build.text, tag)))
            return shared_bring(server, entry, error) &&
                   take_if_stored(server, text_copy(digest_name(&entry->bundle).text), entry->name,
                                  names, error);
    }
    return true;
}

static bool find_named(const struct server *server, const char *name, const char *tag,
                       struct template_names *names, struct error *error)
{
    return (tag && is_build_id(tag)
                ? find_build(server, name, tag, names, error)
                : take_if_stored(server, text_format("%s:%s", name, tag_for_store(tag)), name,
                                 names, error)) &&
           find_shared(server, name, tag, names, error);
}

bool template_resolve(const struct server *server, const char *name, struct template_names *names,
                      struct error *error)
{
    auto_error struct error not_a_reference = {0};
    auto_reference struct reference reference = {0};
    if (reference_parse(name, &reference, &not_a_reference) && reference.has_digest)
        return take_if_stored(server, text_copy(name), name, names, error);

    auto_template_name struct template_name parsed = {0};
    if (!template_name_parse(name, &parsed, error) ||
        (server->fleet && !server->fleet->fetch_template(server, name, false, error)) ||
        !find_named(server, parsed.name, parsed.tag, names, error))
        return false;
    const char *bare = template_without_team(parsed.name);
    if (!names->reference && bare && !find_named(server, bare, parsed.tag, names, error))
        return false;
    if (!names->reference && is_build_id(name) && !find_named(server, NULL, name, names, error))
        return false;
    if (names->reference)
        return true;
    error_set_no_template(error, name);
    return server->fleet &&
           fail_hint(error, "use Template.build(), or `hardtack publish` in a worker");
}

void template_names_clear(struct template_names *names)
{
    free(names->reference);
    free(names->id);
    *names = (struct template_names){0};
}
