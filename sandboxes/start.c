#include "sandboxes/start.h"

#include "common/base/text.h"
#include "common/files/file.h"
#include "common/process/progress.h"
#include "network/secrets/secrets.h"
#include "runtime-min/sandbox.h"
#include "sandboxes/ended.h"
#include "sandboxes/generations.h"
#include "sandboxes/life.h"
#include "sandboxes/seal.h"

char *group_folder(const struct store *store, const struct record *record)
{
    return record->group ? text_format("%s/sandboxes/groups/%s", store_path(store), record->group)
                         : NULL;
}

static bool start(const struct origin *origin, const struct snapshot *snapshot,
                  struct record *record, enum start_kind kind, struct sandbox *sandbox,
                  struct error *error)
{
    auto_free char *group = group_folder(origin->store, record);
    auto_free char *live = live_name(record);
    auto_close int saved = -1;
    if ((group && !folder_make(AT_FDCWD, group, 0700, error)) || !pause_open(record, &saved, error))
        return false;
    const struct choices choices = {snapshot,
                                    record->env,
                                    record->user,
                                    record->workdir,
                                    record->network,
                                    record->network_source,
                                    .secrets = record->secrets,
                                    .mounts = record->mounts,
                                    .no_start = record->no_start};
    auto_launch struct launch launch = launch_new(origin);
    launch_choose(&launch, &choices, record->name ? record->name : record->id);
    launch.plan.saved = saved;
    launch.plan.boots = kind != START_NEW && kind != START_RESUME;
    launch.plan.kept.folder = record->folder;
    launch.plan.kept.name = live;
    launch.plan.kept.exists = kind == START_RECOVER;
    launch.plan.kept.is_first = record->state == SANDBOX_STARTING;
    struct life life = life_new(record, &launch.plan);
    launch.supervision.keeper = &life.keeper;
    launch.supervision.lasting_id = record->id;
    launch.supervision.has_new_disk = kind == START_COLD;
    launch.supervision.network.group_folder = group;
    if (kind == START_RESUME)
        launch.supervision.hostname = NULL;
    return sandbox_start(&launch, sandbox, error);
}

static bool detach(struct record *record, struct sandbox *sandbox, struct error *error)
{
    if (!sandbox_control(sandbox, OPERATION_DETACH, NULL, NULL, error))
        return false;
    close_fd(&record->lock);
    record->state = SANDBOX_RUNNING;
    sandbox->supervisor = 0;
    sandbox_close(sandbox);
    return true;
}

void record_take_choices(struct record *record, struct choices *choices)
{
    record->env = choices->env;
    record->user = choices->user;
    record->workdir = choices->workdir;
    record->network = choices->network;
    record->network_source = choices->network_source;
    record->secrets = choices->secrets;
    record->mounts = choices->mounts;
    record->no_start = choices->no_start;
    record->machine = choices->machine;
    *choices = (struct choices){choices->snapshot};
}

/* `saved` is the folder that a fork starts from, or -1. The machine starts up during the syncs. */
static bool start_new(const struct origin *origin, const struct snapshot *snapshot,
                      struct record *record, int saved, struct sandbox *sandbox,
                      struct error *error)
{
    bool with_memory = saved >= 0 ? record->profile.count > 0 : snapshot != NULL;
    enum start_kind kind = with_memory ? START_NEW : saved >= 0 ? START_USED : START_COLD;
    auto_free char *holder = text_format("sandboxes/%s", record->id);
    auto_close int own = -1;
    record->generation = saved >= 0;
    return (saved < 0 ||
            (pause_make(record, &own, error) && origin->host.engine->clone(saved, own, error))) &&
           start(origin, snapshot, record, kind, sandbox, error) &&
           (own < 0 || folder_sync(own, ".", error)) && record_sync_names(record, error) &&
           bundle_pin(origin->store, &origin->bundle.digest, holder, error);
}

/* A sandbox whose key is gone, as on another host, still has its files and processes. */
static void open_secrets(struct record *record)
{
    auto_error struct error error = {0};
    json_decref(record->secrets);
    if (!secrets_unseal(record->sealed_secrets, &record->secrets, &error))
        progress_note("hardtack: %s; it runs without them", error.message);
}

/* Those that come from another sandbox, or from the server, have no authority of their own yet. */
static bool settle_secrets(struct record *record, struct error *error)
{
    if (record->sealed_secrets) {
        open_secrets(record);
        if (record->secrets && !secrets_renew_authority(record->secrets, error))
            return false;
    }
    return !record->secrets || secrets_seal(record->secrets, &record->sealed_secrets, error);
}

static bool create(const struct origin *origin, const struct snapshot *snapshot,
                   struct record *record, int saved, sandbox_finisher *finish, void *context,
                   struct error *error)
{
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    if (!settle_secrets(record, error) || !record_create(origin->store, record, error))
        return false;
    if (start_new(origin, snapshot, record, saved, &sandbox, error) &&
        (!finish || finish(context, &sandbox, error)) && detach(record, &sandbox, error))
        return true;
    auto_error struct error ignored = {0};
    auto_free char *reason = text_format("it did not start: %s", error->message);
    sandbox_close(&sandbox);
    record_remove(record, &ignored);
    ended_note(record, reason);
    return false;
}

bool lasting_create(const struct origin *origin, const struct snapshot *snapshot,
                    struct record *record, sandbox_finisher *finish, void *context,
                    struct error *error)
{
    record->bundle = text_copy(digest_name(&origin->bundle.digest).text);
    record->engine = text_copy(origin->host.engine->name);
    record->engine_reason = text_copy(origin->host.why);
    record->snapshot = snapshot ? text_copy(digest_name(&snapshot->digest).text) : NULL;
    return create(origin, snapshot, record, -1, finish, context, error);
}

/* Memory is given up only on request, so whatever stands in its way is an error. */
bool lasting_open_origin(const struct record *record, bool with_memory, struct origin *origin,
                         const struct snapshot **snapshot, struct error *error)
{
    const struct bundle *bundle = &origin->bundle;
    if (!bundle_open(origin->store, record->bundle, &origin->bundle, error) ||
        !host_probe_for(origin->store, record->engine,
                        with_memory ? &record->profile : &(struct list){0}, &origin->host, error))
        return false;
    origin->machine = record->machine;
    *snapshot = NULL;
    if (!with_memory)
        return true;
    if (pairs_get(&record->profile, PROFILE_SIZE))
        pairs_set(&origin->host.profile, PROFILE_SIZE, pairs_get(&record->profile, PROFILE_SIZE));
    for (size_t i = 0; i < bundle->snapshot_count; i++) {
        if (text_equal(digest_name(&bundle->snapshots[i].digest).text, record->snapshot))
            *snapshot = &bundle->snapshots[i];
    }
    auto_free char *why = NULL;
    if (record->snapshot && !*snapshot)
        why = text_copy("the store no longer has the snapshot that it rests on");
    if (why || !origin->host.engine->fits(&origin->host, &record->profile, true, &why))
        return fail(error, "the sandbox's memory cannot be used here: %s", why);
    host_adopt(&origin->host, &record->profile);
    return true;
}

static void forward_again(const struct sandbox *sandbox, const struct record *record)
{
    for (size_t i = 0; i < record->ports.count; i++) {
        uint16_t port = 0;
        auto_error struct error error = {0};
        if (!sandbox_forward(sandbox, record->ports.items[i], &port, &error) &&
            (error.code != 0 || error.kind == ERROR_NOT_RUNNING))
            progress_note("hardtack: port %s is no longer forwarded: %s", record->ports.items[i],
                          error.message);
    }
}

static bool hint_at_cold(struct error *error)
{
    return fail_hint(error,
                     "its pause is unharmed; `hardtack resume --cold`, or the API's `memory: "
                     "false`, keeps its files and gives up its processes");
}

static bool fail_unloaded(const struct origin *origin, const struct record *record,
                          struct error *error)
{
    const char *version = pairs_get(&record->profile, "version");
    if (origin->host.version && !text_equal(version, origin->host.version))
        error_add_context(error, "it was paused under %s %s, and this is %s", record->engine,
                          version, origin->host.version);
    return hint_at_cold(error);
}

bool start_again(struct store *store, struct record *record, enum start_kind kind,
                 struct error *error)
{
    auto_origin struct origin origin = {.store = store};
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    auto_error struct error unready = {0};
    const struct snapshot *snapshot = NULL;
    bool warm = kind == START_RESUME;
    if (!lasting_open_origin(record, warm, &origin, &snapshot, error))
        return warm && fail_unloaded(&origin, record, error);
    open_secrets(record);
    /* A service may trip over its own old locks. Its files can then be reached, to mend that. */
    bool ready = start(&origin, snapshot, record, kind, &sandbox, &unready);
    if (sandbox.door < 0 || (warm && !ready)) {
        error_move(error, &unready);
        return warm && error->code == ENOEXEC && hint_at_cold(error);
    }
    forward_again(&sandbox, record);
    if (!detach(record, &sandbox, error))
        return warm && fail_unloaded(&origin, record, error);
    error_move(error, &unready);
    return ready || fail_context(error, "the sandbox runs, with its files, but is not ready");
}

bool lasting_fork(struct store *store, const struct record *saved, const char *folder,
                  const char *name, struct record *copy, struct error *error)
{
    json_auto_t *json = record_to_json(saved);
    if (!record_from_json(json, copy, error))
        return false;
    /* A name and a port of the host can each be only one sandbox's. */
    free(copy->name);
    copy->name = text_copy(name);
    list_clear(&copy->ports);
    copy->paused_ms = copy->remaining_ms = 0;

    auto_close int checkpoint = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_origin struct origin origin = {.store = store};
    const struct snapshot *snapshot = NULL;
    return (checkpoint >= 0 || fail_errno(error, "cannot open %s", folder)) &&
           lasting_open_origin(copy, copy->profile.count > 0, &origin, &snapshot, error) &&
           create(&origin, snapshot, copy, checkpoint, NULL, NULL, error);
}
