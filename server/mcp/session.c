#include "server/mcp/session.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "bundle/store/tags.h"
#include "common/base/text.h"
#include "server/examples.h"

#define SESSION_LABEL "mcp"

/* Those of examples/, the more capable first. */
static const char *const usual_templates[] = {TEMPLATE_INTERPRETER, TEMPLATE_BASE};

char *session_default_name(const struct session *session)
{
    return text_format("mcp-%s", session->name);
}

bool session_find(const struct session *session, const char *id, struct record *record,
                  struct error *error)
{
    auto_free char *name = session_default_name(session);
    bool opened = record_open(session->store, id ? id : name, record, error);
    if (opened && text_equal(pairs_get(&record->labels, SESSION_LABEL), session->name) &&
        (!id || text_equal(id, record->id)))
        return true;
    if (!opened && error->kind != ERROR_NOT_FOUND && (!id || strlen(id) == SANDBOX_ID_LENGTH))
        return false;
    record_clear(record);
    if (!id)
        return fail_as(error, ERROR_NOT_FOUND, "the default sandbox is not running");
    error_set(error, ERROR_NOT_FOUND, "this session has no sandbox '%.80s'", id);
    return fail_hint(error, "list_sandboxes shows those that it has");
}

void session_list(const struct session *session, struct list *ids)
{
    auto_list struct list all = {0};
    auto_list struct list dated = {0};
    auto_error struct error ignored = {0};
    record_list_ids(session->store, &all, &ignored);
    for (size_t i = 0; i < all.count; i++) {
        auto_record struct record record = RECORD_INIT;
        if (session_find(session, all.items[i], &record, &ignored))
            list_add_format(&dated, "%020" PRIu64 " %s", record.created_ms, record.id);
    }
    list_sort(&dated);
    for (size_t i = 0; i < dated.count; i++)
        list_add(ids, strchr(dated.items[i], ' ') + 1);
}

/* This kind of lock is a process's own, and is neither shared nor kept by its children. */
static void set_lock(const struct session *session, short type)
{
    TEMP_FAILURE_RETRY(fcntl(session->lock, F_SETLKW, &(struct flock){.l_type = type}));
}

void session_unlock(const struct session *session)
{
    set_lock(session, F_UNLCK);
}

bool session_reserve(const struct session *session, uint64_t count, struct error *error)
{
    auto_list struct list ids = {0};
    set_lock(session, F_WRLCK);
    session_list(session, &ids);
    if (ids.count + count <= session->sandboxes_max)
        return true;
    error_set(error, ERROR_FAILURE, "this session has %zu sandboxes, and may have %" PRIu64,
              ids.count, session->sandboxes_max);
    return fail_hint(error, "kill_sandbox makes room, and `hardtack mcp --max-sandboxes` more");
}

/* A model names only what is in the store: never a file of the host, or something to pull. */
static bool choose_template(const struct session *session, const char **template,
                            struct error *error)
{
    struct digest bundle;
    if (!*template)
        *template = session->template;
    if (*template)
        return tag_resolve(session->store, *template, &bundle, error);
    for (size_t i = 0; i < COUNT_OF(usual_templates); i++) {
        *template = usual_templates[i];
        error_clear(error);
        if (tag_resolve(session->store, *template, &bundle, error))
            return true;
    }
    error_set(error, ERROR_NOT_FOUND, "neither of the templates %s and %s has been built",
              usual_templates[0], usual_templates[1]);
    auto_free char *command = example_build_command(TEMPLATE_INTERPRETER);
    return fail_hint(error, "the user can run `%s`, or name another with `hardtack mcp --template`",
                     command);
}

/* These ask for the internet for the sake of E2B's programs, and not by the user's choice. */
static struct start_options options_for(const struct session *session, const char *template)
{
    struct start_options options = session->start;
    for (size_t i = 0; !options.network && i < COUNT_OF(usual_templates); i++) {
        size_t length = strlen(usual_templates[i]);
        if (strcspn(template, ":@") == length && text_starts_with(template, usual_templates[i]))
            options.network = "none";
    }
    return options;
}

static bool start(const struct session *session, const char *template, struct record *record,
                  struct error *error)
{
    auto_origin struct origin origin = {.store = session->store};
    auto_choices struct choices choices = {0};
    pairs_set(&record->labels, SESSION_LABEL, session->name);
    record->timeout_ms = session->timeout_ms;
    if (!choose_template(session, &template, error) || !session_reserve(session, 1, error))
        return false;
    struct start_options options = options_for(session, template);
    if (!origin_from_options(template, &options, &session->defaults, NULL, &origin, &choices,
                             error))
        return false;
    record->reference = text_copy(template);
    record_take_choices(record, &choices);
    return lasting_create(&origin, choices.snapshot, record, NULL, NULL, error);
}

bool session_create(const struct session *session, const char *template, struct record *record,
                    struct error *error)
{
    bool started = start(session, template, record, error);
    session_unlock(session);
    return started;
}

bool session_default(const struct session *session, struct record *record, bool *started,
                     struct error *error)
{
    if (session_find(session, NULL, record, error))
        return true;
    /* Of several first calls, one starts it, and the others wait here. */
    set_lock(session, F_WRLCK);
    record_clear(record);
    error_clear(error);
    bool found = session_find(session, NULL, record, error);
    if (!found && error->kind == ERROR_NOT_FOUND) {
        error_clear(error);
        record->name = session_default_name(session);
        found = *started = start(session, NULL, record, error);
    }
    session_unlock(session);
    return found;
}
