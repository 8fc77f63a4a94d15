#include "server/templates/making.h"

#include "bundle/store/tags.h"
#include "bundle/upkeep/retire.h"
#include "bundle/upkeep/upkeep.h"
#include "bundle/writer/writer.h"
#include "common/base/text.h"
#include "server/fleet/hooks.h"
#include "server/sandboxes/admission.h"

/* One that has a name stays. */
static void discard(struct store *store, const struct digest *made)
{
    auto_digests struct digests bundles = {0};
    auto_error struct error ignored = {0};
    digests_add(&bundles, made);
    bundles_delete(store, &bundles, &ignored);
    upkeep_now(store);
}

static bool check_fits(const struct server *server, struct error *error)
{
    auto_admission struct admission room = ADMISSION_INIT;
    return admission_ask_to_store(server, 0, &room, &(uint64_t){0}, error) ||
           fail_context(error, "the template was not kept");
}

static bool give_names(struct store *store, const struct build_record *record, struct error *error)
{
    auto_bundle struct bundle bundle = {0};
    bool given = bundle_open_digest(store, &record->bundle, &bundle, error);
    for (size_t i = 0; given && i < record->tags.count; i++) {
        auto_free char *name = text_format("%s:%s", record->name, record->tags.items[i]);
        given = bundle_tag(store, &bundle, name, error);
    }
    return given;
}

/*
 * A result that may not fit must not take a name from one that did. A worker's tool can name at
 * once, as a worker's own names count for nothing until the fleet has them.
 */
static bool names_later(const struct server *server)
{
    return has_disk_quota(server) && !server->fleet;
}

static bool keep(const struct server *server, const struct build_record *record,
                 struct error *error)
{
    if (server->fleet)
        return server->fleet->publish(server, record, error);
    return !names_later(server) ||
           (check_fits(server, error) && give_names(server->store, record, error));
}

bool template_make(const struct server *server, struct tool *tool, struct build_record *record,
                   struct error *error)
{
    bool is_in_history = *record->id.text;
    if (names_later(server))
        pairs_set(&tool->env, NAMED_LATER_VARIABLE, "1");
    if (!tool_run(server, tool, &record->bundle, error))
        return false;
    if ((is_in_history || history_add(server->store, record, error)) && keep(server, record, error))
        return true;
    auto_error struct error ignored = {0};
    if (!is_in_history)
        history_remove(server->store, record->id.text, &ignored);
    discard(server->store, &record->bundle);
    return false;
}

bool template_pull(const struct server *server, struct tool *tool, const char *name,
                   struct error *error)
{
    struct digest pulled;
    if (!tool_run(server, tool, &pulled, error))
        return false;
    if (check_fits(server, error))
        return true;
    auto_free char *spelling = tag_spelling(server->store, name, &pulled);
    auto_error struct error ignored = {0};
    if (spelling)
        tag_remove(server->store, spelling, &ignored);
    discard(server->store, &pulled);
    return false;
}
