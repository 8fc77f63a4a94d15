#include "server/worker/templates.h"

#include <string.h>

#include "bundle/store/bundle.h"
#include "bundle/store/tags.h"
#include "bundle/upkeep/retire.h"
#include "common/base/text.h"
#include "server/fleet/holding.h"
#include "server/fleet/presence.h"
#include "server/teams/scope.h"
#include "server/templates/history.h"
#include "server/templates/names.h"
#include "server/worker/depot.h"
#include "server/worker/turns.h"

/* A Lease is written often. */
#define AT_HAND_MAX 256

struct object template_object(const struct server *server, const char *name)
{
    return object_named(KIND_TEMPLATE, template_key(team_label(server), name).text);
}

/* Takes the name from a bundle of the fleet's, and the bundle too if that was its last. */
static bool unname(const struct server *server, const struct tag *tag, struct error *error)
{
    auto_free char *image = depot_image(server, &tag->bundle);
    auto_list struct list names = {0};
    auto_digests struct digests bundles = {0};
    if (!tags_of(server->store, &tag->bundle, &names, error))
        return false;
    if (!list_contains(&names, image))
        return true;
    auto_list struct list going = {0};
    list_add_each(&going, tag->name, names.count <= 2 ? image : NULL, NULL);
    digests_add(&bundles, &tag->bundle);
    return tags_remove_all(server->store, &going, error) &&
           bundles_delete(server->store, &bundles, error);
}

static bool bring(const struct server *server, const char *name, const json_t *entry,
                  struct error *error)
{
    struct store *store = server->store;
    const char *image = json_string_value(json_object_get(entry, "image")) ?: "";
    const char *build = json_string_value(json_object_get(entry, "build"));
    auto_bundle struct bundle bundle = {0};
    auto_error struct error absence = {0};
    struct digest present;
    if (tag_resolve(store, name, &present, &absence))
        return true;
    return (bundle_open(store, image, &bundle, &absence) ||
            (depot_pull_bundle(server, image, error) &&
             bundle_open(store, image, &bundle, error))) &&
           (!build || history_adopt(store, build, json_object_get(entry, "record"), error)) &&
           tag_set(store, image, &bundle.digest, error) &&
           tag_set(store, name, &bundle.digest, error);
}

bool template_follow(const struct server *server, const char *name, const struct object *object,
                     const char *wanted, struct error *error)
{
    json_t *entries = json_object_get(object->document, "tags");
    auto_free char *prefix = text_format("%s:", name);
    auto_tags struct tags tags = {0};
    if (!tags_list(server->store, &tags, error))
        return false;
    for (size_t i = 0; i < tags.count; i++) {
        const char *tag = text_after(tags.items[i].name, prefix);
        const json_t *image = tag ? json_object_get(json_object_get(entries, tag), "image") : NULL;
        if (tag &&
            !text_ends_with(json_string_value(image) ?: "",
                            digest_name(&tags.items[i].bundle).text) &&
            !unname(server, &tags.items[i], error))
            return false;
    }
    const char *tag = NULL;
    json_t *entry = NULL;
    json_object_foreach(entries, tag, entry) {
        auto_free char *whole = text_format("%s%s", prefix, tag);
        if ((!wanted || text_equal(tag, wanted)) && !bring(server, whole, entry, error))
            return false;
    }
    return true;
}

static bool fetch_own(const struct server *server, const char *name, const char *tag,
                      struct error *error)
{
    auto_object struct object object = template_object(server, name);
    const struct object named = object;
    turn_take(named.key);
    bool fetched =
        object_read(&object, error) && template_follow(server, name, &object, tag, error);
    turn_end(named.key);
    return fetched;
}

static bool fetch_seen(const struct server *server, const char *name, const char *tag,
                       struct error *error)
{
    return fetch_own(server, name, tag, error) &&
           (!server->team.name || !list_contains(server->team.shared, name) ||
            fetch_own(server_whole(server), name, tag, error));
}

static void add_once(struct list *names, const char *name)
{
    if (!list_contains(names, name))
        list_add(names, name);
}

static void add_listed(void *names, const struct object *object)
{
    add_once(names, object_text(object, "name"));
}

static bool add_stored(const struct server *server, struct list *names, struct error *error)
{
    auto_tags struct tags tags = {0};
    if (!tags_list(server->store, &tags, error))
        return false;
    for (size_t i = 0; i < tags.count; i++) {
        char *colon = strrchr(tags.items[i].name, ':');
        if (!colon || strchr(tags.items[i].name, '@'))
            continue;
        *colon = '\0';
        add_once(names, tags.items[i].name);
    }
    return true;
}

static bool fetch_all(const struct server *server, struct error *error)
{
    const struct selection of_team = {KIND_TEMPLATE, "team", team_label(server)};
    auto_list struct list names = {0};
    if (server->team.name)
        list_extend(&names, server->team.shared);
    bool fetched =
        objects_list(of_team, add_listed, &names, NULL, error) && add_stored(server, &names, error);
    for (size_t i = 0; fetched && i < names.count; i++)
        fetched = fetch_seen(server, names.items[i], NULL, error);
    return fetched;
}

bool templates_fetch(const struct server *server, const char *name, bool wants_all,
                     struct error *error)
{
    auto_template_name struct template_name parsed = {0};
    auto_error struct error for_the_caller = {0};
    if (!name || is_build_id(name))
        return fetch_all(server, error);
    if (!template_name_parse(name, &parsed, &for_the_caller))
        return true;
    const char *tag =
        (parsed.tag ? is_build_id(parsed.tag) : wants_all) ? NULL : tag_for_store(parsed.tag);
    const char *bare = template_without_team(parsed.name);
    return fetch_seen(server, parsed.name, tag, error) &&
           (!bare || fetch_seen(server, bare, tag, error));
}

static bool prune(void *unused, const struct server *server, struct error *error)
{
    (void)unused;
    auto_list struct list names = {0};
    bool pruned = add_stored(server, &names, error);
    for (size_t i = 0; pruned && i < names.count; i++)
        pruned = fetch_own(server, names.items[i], NO_TAG, error);
    return pruned;
}

bool templates_prune(void *server, struct error *error)
{
    return scope_each(server, prune, NULL, error);
}

static bool add_keys(void *keys, const struct server *server, struct error *error)
{
    auto_list struct list names = {0};
    bool listed = add_stored(server, &names, error);
    for (size_t i = 0; i < names.count && json_object_size(keys) < AT_HAND_MAX; i++)
        json_object_set_new(keys, template_key(team_label(server), names.items[i]).text,
                            json_integer(1));
    return listed;
}

json_t *templates_at_hand(const struct server *whole)
{
    json_t *keys = json_object();
    auto_error struct error ignored = {0};
    scope_each(whole, add_keys, keys, &ignored);
    return keys;
}
