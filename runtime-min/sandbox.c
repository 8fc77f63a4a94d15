#include "runtime-min/sandbox.h"

#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/file.h"
#include "engine/qemu/checkpoint.h"
#include "engine/qemu/prime.h"
#include "machine/client/command.h"
#include "machine/launch.h"
#include "sandboxes/live_disk.h"
#include "snapshotter/bake.h"
#include "snapshotter/service.h"

#define ON_RESTORE_TIMEOUT_MS 300000

void origin_clear(struct origin *origin)
{
    bundle_clear(&origin->bundle);
    host_clear(&origin->host);
}

bool sandbox_must_not_bake(const struct origin *origin, const struct record *record)
{
    auto_free char *why = NULL;
    if (!record_has_own_network(record) ||
        origin->bundle.portable.settings.network.mode == NETWORK_NONE ||
        snapshot_for_host(&origin->bundle, &origin->host, &why))
        return false;
    progress_note("hardtack: booting the bundle, because %s\nhardtack: the result is not kept, as "
                  "--network is not the bundle's own",
                  why);
    return true;
}

bool sandbox_choose_snapshot(struct origin *origin, bool cold, struct record *record,
                             struct error *error)
{
    const struct snapshot *snapshot = NULL;
    if (!cold &&
        !snapshot_find_or_bake(origin->store, &origin->bundle, &origin->host, &snapshot, error))
        return false;
    record->bundle = text_copy(digest_name(&origin->bundle.digest).text);
    record->snapshot = snapshot ? text_copy(digest_name(&snapshot->digest).text) : NULL;
    return true;
}

const struct snapshot *sandbox_snapshot(const struct bundle *bundle, const struct record *record)
{
    for (size_t i = 0; i < bundle->snapshot_count; i++) {
        if (text_equal(digest_name(&bundle->snapshots[i].digest).text, record->snapshot))
            return &bundle->snapshots[i];
    }
    return NULL;
}

char *sandbox_group_folder(const struct store *store, const struct record *record)
{
    return record->group ? text_format("%s/sandboxes/groups/%s", store_path(store), record->group)
                         : NULL;
}

static bool add_checkpoint(const struct record *record, bool with_memory, struct launch *launch,
                           struct error *error)
{
    auto_free char *name = checkpoint_name(record->generation);
    auto_close int folder = openat(record->folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 || fail_errno(error, "cannot open the sandbox's %s", name)) &&
           checkpoint_open(folder, with_memory, &launch->engine, error);
}

static bool gather(const struct origin *origin, const struct record *record, bool cold,
                   struct launch *launch, struct error *error)
{
    struct store *store = origin->store;
    const struct bundle *bundle = &origin->bundle;
    const struct snapshot *snapshot = sandbox_snapshot(bundle, record);
    if (!launch_add_disk(store, bundle, launch, error) ||
        (record->generation > 0 && !add_checkpoint(record, !cold, launch, error)))
        return false;
    if (cold)
        return launch_add_kernel(store, bundle, launch, error);
    /* A sandbox that was booted cold has all its memory in its own checkpoint. */
    if (!snapshot)
        return (!record->snapshot && record->generation > 0) ||
               fail(error, "the store no longer has the sandbox's snapshot");
    launch->working_set = snapshot->working_set;
    if (!snapshot_open_memory(store, bundle, snapshot, &launch->engine.memory, error))
        return false;
    if (record->generation > 0)
        return true;
    if (!launch_add_snapshot(store, snapshot, launch, error))
        return false;
    launch->engine.primed = prime_open(origin, snapshot, &launch->engine, &launch->why_unprimed);
    return true;
}

static bool run_on_restore(const struct sandbox *sandbox, const struct settings *settings,
                           const struct list *env, struct error *error)
{
    struct command command = {.argv = &settings->on_restore,
                              .env = env,
                              .user = settings->user,
                              .workdir = settings->workdir,
                              .timeout_ms = ON_RESTORE_TIMEOUT_MS,
                              .flags = PROCESS_NO_DEFAULTS};
    return settings->on_restore.count == 0 ||
           command_must_succeed(sandbox, &command, "on_restore", NULL, error);
}

bool sandbox_start(const struct origin *origin, struct record *record, enum start_kind kind,
                   struct sandbox *sandbox, struct error *error)
{
    const struct settings *settings = &origin->bundle.portable.settings;
    const char *name = record->name ? record->name : record->id;
    bool cold = kind != START_NEW && kind != START_RESUME;
    auto_list struct list env = {0};
    list_extend(&env, &settings->env);
    pairs_merge(&env, &record->env);
    auto_free char *group = sandbox_group_folder(origin->store, record);
    if (group && !folder_make(AT_FDCWD, group, 0700, error))
        return false;

    auto_launch struct launch launch = launch_new(&origin->host, &settings->machine);
    launch.hostname = kind == START_RESUME ? NULL : name;
    launch.env = &env;
    launch.user = record->user ? record->user : settings->user;
    launch.workdir = record->workdir ? record->workdir : settings->workdir;
    bool own_network = record_has_own_network(record);
    launch.network =
        (struct network_plan){.setting = own_network ? &record->network : &settings->network,
                              .trusted = record->network_trusted,
                              .group_folder = group,
                              .name = name};
    launch.record = record->folder >= 0 ? record : NULL;
    launch.engine.durable = launch.record;
    launch.has_new_disk = kind == START_COLD;
    launch.has_start = settings->start.count > 0;
    /* The machine starts up while its disk is synced. */
    if (!gather(origin, record, cold, &launch, error) ||
        (launch.record && !(kind == START_RECOVER ? live_disk_reopen : live_disk_make)(
                              record, &launch.engine, error)) ||
        !launch_start(origin->store, &launch, sandbox, error) ||
        (launch.record && !live_disk_sync(record, &launch.engine, error)))
        return false;
    if (!cold)
        return kind == START_RESUME || run_on_restore(sandbox, settings, &env, error);
    if (!sandbox_control(sandbox, OPERATION_STATUS, NULL, NULL, error))
        return false;
    if (service_start(sandbox, settings, error))
        return run_on_restore(sandbox, settings, &env, error);
    /* One with a used disk is kept for its files, and so needs this all the same. */
    auto_error struct error second = {0};
    if (kind != START_COLD)
        run_on_restore(sandbox, settings, &env, &second);
    return false;
}

bool port_pair_parse(const char *text, uint16_t *host, uint16_t *guest, struct error *error)
{
    const char *colon = strchr(text, ':');
    auto_free char *first = text_copy_span(text, colon ? (size_t)(colon - text) : 0);
    uint64_t numbers[2] = {0};
    if ((colon && !parse_number(first, 0, UINT16_MAX, &numbers[0], error)) ||
        !parse_number(colon ? colon + 1 : text, 1, UINT16_MAX, &numbers[1], error))
        return fail_context(error, "'%s' is not PORT or HOSTPORT:PORT", text);
    *host = (uint16_t)numbers[0];
    *guest = (uint16_t)numbers[1];
    return true;
}

bool sandbox_forward(const struct sandbox *sandbox, const char *pair, uint16_t *host_port,
                     struct error *error)
{
    uint16_t guest_port = 0;
    json_auto_t *reply = NULL;
    if (!port_pair_parse(pair, host_port, &guest_port, error) ||
        !sandbox_control(sandbox, OPERATION_FORWARD,
                         json_pack("{si si}", "host", *host_port, "guest", guest_port), &reply,
                         error))
        return false;
    *host_port = (uint16_t)json_integer_value(json_object_get(reply, "host"));
    return true;
}
