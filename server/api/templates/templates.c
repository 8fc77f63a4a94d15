/* Finding and deleting templates, and their tags. */
#include "bundle/store/tags.h"
#include "bundle/upkeep/retire.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/api/templates/handlers.h"
#include "server/fleet/hooks.h"
#include "server/http/members.h"
#include "server/templates/catalog.h"
#include "server/templates/names.h"
#include "server/templates/shared.h"

static bool fetch(const struct server *server, const char *name, struct error *error)
{
    return !server->fleet || server->fleet->fetch_template(server, name, true, error);
}

/* Unlike a sandbox, these routes take a template that has no default tag. */
static bool find(const struct request *request, const char *text, struct catalog *catalog,
                 const struct catalog_entry **entry, struct error *error)
{
    auto_template_name struct template_name name = {0};
    if (!template_name_parse(text, &name, error))
        return fail_no_template(text, error);
    if (!catalog_read_visible(request->server, catalog, error))
        return false;
    const char *tag = name.tag ? tag_for_store(name.tag) : NULL;
    const char *bare = template_without_team(name.name);
    *entry = catalog_find(catalog, name.name, tag) ?: catalog_find(catalog, bare, tag);
    return *entry || fail_no_template(text, error);
}

bool templates_find_alias(struct request *request, struct error *error)
{
    auto_catalog struct catalog catalog = {0};
    const struct catalog_entry *entry = NULL;
    return find(request, request->parameters.items[0], &catalog, &entry, error) &&
           reply_json(request, 200,
                      json_pack("{ss sb}", "templateID", entry->name, "public",
                                entry->shared_from != NULL));
}

/* As `hardtack rm` does. Sandboxes go on, and one that was removed meanwhile is no matter. */
static bool remove_entry(const struct server *server, const struct catalog_entry *entry,
                         struct error *error)
{
    struct store *store = server->store;
    auto_free char *name = text_format("%s:%s", entry->name, entry->tag);
    if (entry->shared_from)
        return fail_status(error, 403, "%s is shared, and only the administrator can remove it",
                           name);
    if (server->fleet &&
        !server->fleet->withdraw(server, entry->name, entry->tag, &(bool){false}, error))
        return false;
    if (!tag_remove(store, name, error) && error->kind != ERROR_NOT_FOUND)
        return false;
    error_clear(error);
    auto_digests struct digests bundles = {0};
    digests_add(&bundles, &entry->bundle);
    return bundles_delete(store, &bundles, error);
}

/* NAME:TAG, which is a snapshot's id, is that tag alone. A name is all of it, builds under way too.
 */
bool templates_delete(struct request *request, struct error *error)
{
    struct store *store = request->server->store;
    const char *text = request->parameters.items[0];
    auto_template_name struct template_name name = {0};
    auto_catalog struct catalog catalog = {0};
    if (!template_name_parse(text, &name, error))
        return fail_no_template(text, error);
    const struct fleet *fleet = request->server->fleet;
    const char *tag = name.tag ? tag_for_store(name.tag) : NULL;
    bool found = false;
    if ((fleet && !fleet->withdraw(request->server, name.name, tag, &found, error)) ||
        !catalog_read(store, &catalog, error))
        return false;
    auto_digests struct digests builds = {0};
    for (size_t i = 0; i < catalog.record_count && !name.tag; i++) {
        if (!text_equal(catalog.records[i].name, name.name))
            continue;
        if (!history_remove(store, catalog.records[i].id.text, error))
            return false;
        if (catalog.records[i].status == BUILD_READY)
            digests_add(&builds, &catalog.records[i].bundle);
        found = true;
    }
    for (size_t i = 0; i < catalog.count; i++) {
        const struct catalog_entry *entry = &catalog.entries[i];
        if (!text_equal(entry->name, name.name) || (tag && !text_equal(entry->tag, tag)))
            continue;
        if (!remove_entry(request->server, entry, error))
            return false;
        found = true;
    }
    if (found)
        return (builds.count == 0 || bundles_delete(store, &builds, error)) &&
               reply_empty(request, 204);
    if (!fetch(request->server, text, error) || !shared_add(request->server, &catalog, error))
        return false;
    const struct catalog_entry *shared = catalog_find(&catalog, name.name, tag);
    return shared ? remove_entry(request->server, shared, error) : fail_no_template(text, error);
}

bool templates_refuse_pushed(struct request *request, struct error *error)
{
    (void)request;
    return fail_unsupported(error, "builds of an image that is pushed to it; use Template.build()");
}

static bool read_tags(const struct request *request, const char *key, json_t **body,
                      const char **subject, struct list *tags, struct error *error)
{
    auto_list struct list given = {0};
    return request_json(request, body, error) && member_text(*body, key, subject, error) &&
           member_list(*body, "tags", &given, error) && template_tags_parse(&given, tags, error) &&
           ((*subject && tags->count > 0) ||
            fail_as(error, ERROR_USAGE, "this needs a %s and at least one tag", key));
}

bool tags_assign(struct request *request, struct error *error)
{
    struct store *store = request->server->store;
    json_auto_t *body = NULL;
    const char *target = NULL;
    auto_list struct list tags = {0};
    auto_template_names struct template_names names = {0};
    auto_bundle struct bundle bundle = {0};
    if (!read_tags(request, "target", &body, &target, &tags, error) ||
        !template_resolve(request->server, target, &names, error) ||
        !bundle_open(store, names.reference, &bundle, error))
        return false;
    request_note(request, "template", json_from_text(names.id));
    const struct fleet *fleet = request->server->fleet;
    const struct build_record tagging = {.name = names.id, .tags = tags, .bundle = bundle.digest};
    if (fleet && !fleet->publish(request->server, &tagging, error))
        return false;
    for (size_t i = 0; i < tags.count; i++) {
        auto_free char *name = text_format("%s:%s", names.id, tags.items[i]);
        if (!(fleet ? fleet->fetch_template(request->server, name, false, error)
                    : tag_set(store, name, &bundle.digest, error)))
            return false;
    }
    auto_catalog struct catalog catalog = {0};
    if (!catalog_read(store, &catalog, error))
        return false;
    const struct catalog_entry *entry = catalog_find(&catalog, names.id, tags.items[0]);
    if (!entry)
        return fail_no_template(target, error);
    return reply_json(
        request, 201,
        json_pack("{ss sO}", "buildID", entry->build.text, "tags", json_object_get(body, "tags")));
}

/* From a fleet, which need not pull them for that. */
static bool withdraw_tags(struct request *request, const char *text, const struct list *tags,
                          size_t *count, struct error *error)
{
    const struct fleet *fleet = request->server->fleet;
    auto_template_name struct template_name name = {0};
    auto_error struct error told_later = {0};
    if (!fleet || !template_name_parse(text, &name, &told_later))
        return true;
    const char *spellings[] = {name.name, template_without_team(name.name)};
    for (size_t i = 0; i < COUNT_OF(spellings) && spellings[i] && *count == 0; i++) {
        for (size_t j = 0; j < tags->count; j++) {
            bool found = false;
            if (!fleet->withdraw(request->server, spellings[i], tags->items[j], &found, error))
                return false;
            *count += found;
        }
        request_note(request, "template", json_from_text(spellings[i]));
    }
    return true;
}

bool tags_remove(struct request *request, struct error *error)
{
    json_auto_t *body = NULL;
    const char *name = NULL;
    auto_list struct list tags = {0};
    auto_catalog struct catalog catalog = {0};
    const struct catalog_entry *template = NULL;
    size_t withdrawn = 0;
    if (!read_tags(request, "name", &body, &name, &tags, error) ||
        !withdraw_tags(request, name, &tags, &withdrawn, error))
        return false;
    if (withdrawn == tags.count)
        return reply_empty(request, 204);
    if (!fetch(request->server, name, error) || !find(request, name, &catalog, &template, error))
        return withdrawn > 0 && status_of(error) == 404 && reply_empty(request, 204);
    request_note(request, "template", json_from_text(template->name));
    for (size_t i = 0; i < tags.count; i++) {
        const struct catalog_entry *entry = catalog_find(&catalog, template->name, tags.items[i]);
        if (entry && !remove_entry(request->server, entry, error))
            return false;
    }
    return reply_empty(request, 204);
}

bool tags_show(struct request *request, struct error *error)
{
    auto_catalog struct catalog catalog = {0};
    const struct catalog_entry *template = NULL;
    if (!find(request, request->parameters.items[0], &catalog, &template, error))
        return false;
    json_t *tags = json_array();
    for (size_t i = 0; i < catalog.count; i++) {
        const struct catalog_entry *entry = &catalog.entries[i];
        if (text_equal(entry->name, template->name))
            json_array_append_new(tags, json_pack("{ss ss ss}", "tag", tag_for_api(entry->tag),
                                                  "buildID", entry->build.text, "createdAt",
                                                  show_time(entry->time_ms).text));
    }
    return reply_json(request, 200, tags);
}
