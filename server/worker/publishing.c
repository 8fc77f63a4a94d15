#include "server/worker/publishing.h"

#include "bundle/store/bundle.h"
#include "bundle/store/tags.h"
#include "common/base/text.h"
#include "server/fleet/holding.h"
#include "server/sandboxes/admission.h"
#include "server/templates/names.h"
#include "server/worker/depot.h"
#include "server/worker/quota.h"
#include "server/worker/templates.h"
#include "server/worker/turns.h"

static bool has_name(struct store *store, const char *name, const struct digest *bundle)
{
    auto_free char *spelling = tag_spelling(store, name, bundle);
    return spelling;
}

struct change {
    const struct server *server;
    const char *name;
    const struct list *tags; /* NULL is all */
    json_t *entry;           /* NULL removes them */
    bool has_removed;
};

static bool edit(void *context, struct object *object, struct error *error)
{
    (void)error;
    struct change *change = context;
    if (!object->document)
        object->document = json_pack("{si ss ss s{}}", "version", 1, "team",
                                     team_label(change->server), "name", change->name, "tags");
    json_t *entries = json_object_get(object->document, "tags");
    json_auto_t *entry = json_incref(change->entry);
    const char *tag = NULL;
    json_t *other = NULL;
    /* A further tag of a build is that build's too. */
    json_object_foreach(entries, tag, other) {
        if (json_equal(json_object_get(other, "image"), json_object_get(entry, "image")))
            json_object_update_missing(entry, other);
    }
    size_t before = json_object_size(entries);
    if (!change->tags)
        json_object_clear(entries);
    for (size_t i = 0; change->tags && i < change->tags->count; i++) {
        if (entry)
            json_object_set(entries, change->tags->items[i], entry);
        else
            json_object_del(entries, change->tags->items[i]);
    }
    change->has_removed = json_object_size(entries) < before;
    if (json_object_size(entries) == 0)
        json_decref(take_pointer(object->document));
    return true;
}

static bool apply(struct change *change, struct error *error)
{
    auto_object struct object object = template_object(change->server, change->name);
    const struct object named = object;
    turn_take(named.key);
    bool applied = object_change(&object, edit, change, error) &&
                   template_follow(change->server, change->name, &object, NO_TAG, error);
    turn_end(named.key);
    return applied;
}

static void drop_names(const struct server *server, const struct build_record *record)
{
    for (size_t i = 0; i < record->tags.count; i++) {
        auto_free char *whole = text_format("%s:%s", record->name, record->tags.items[i]);
        auto_error struct error ignored = {0};
        if (has_name(server->store, whole, &record->bundle))
            tag_remove(server->store, whole, &ignored);
    }
}

static bool publish(const struct server *server, const struct build_record *record,
                    const struct bundle *bundle, struct error *error)
{
    struct build_record stored = *record;
    auto_free char *own = depot_image(server, &bundle->digest);
    json_auto_t *sizes = json_object();
    auto_admission struct admission room = ADMISSION_INIT;
    uint64_t growth = 0;
    stored.status = BUILD_READY;
    if (!quota_describe(server, bundle, sizes, error) ||
        (has_disk_quota(server) && !quota_find_growth(server, sizes, &growth, error)) ||
        (growth > 0 && !admission_ask_to_store(server, growth, &room, &(uint64_t){0}, error)))
        return false;
    if (!has_name(server->store, own, &bundle->digest) &&
        !depot_push_bundle(server, &bundle->digest, &stored.bundle, error))
        return false;
    auto_free char *image = depot_image(server, &stored.bundle);
    json_auto_t *entry = json_pack("{ss sO}", "image", image, "sizes", sizes);
    if (*record->id.text)
        json_object_update_new(entry, json_pack("{ss so}", "build", record->id.text, "record",
                                                history_to_json(&stored)));
    if (!apply(&(struct change){server, record->name, &record->tags, entry}, error))
        return false;
    if (digest_equal(&stored.bundle, &bundle->digest))
        return tag_set(server->store, own, &bundle->digest, error);
    /* The store lacks some of its snapshots, so the fleet's is another bundle, to be pulled. */
    drop_names(server, record);
    return true;
}

bool templates_publish(const struct server *server, const struct build_record *record,
                       struct error *error)
{
    auto_bundle struct bundle bundle = {0};
    auto_template_name struct template_name name = {0};
    if (template_name_parse_new(record->name, &name, error) &&
        (!name.tag || fail_as(error, ERROR_USAGE, "a fleet's template needs a name")) &&
        bundle_open_digest(server->store, &record->bundle, &bundle, error) &&
        publish(server, record, &bundle, error))
        return true;
    /* Else this worker alone would have them. */
    drop_names(server, record);
    return fail_context(error, "cannot give the template to the fleet");
}

bool templates_withdraw(const struct server *server, const char *name, const char *tag, bool *found,
                        struct error *error)
{
    struct change change = {server, name, tag ? &(struct list){(char **)&tag, 1} : NULL};
    bool applied = apply(&change, error);
    *found = change.has_removed;
    return applied;
}
