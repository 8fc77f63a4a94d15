#include "sandboxes/lasting.h"

#include "common/base/clock.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/file.h"
#include "common/process/progress.h"
#include "engine/qemu/checkpoint.h"
#include "network/network.h"
#include "sandboxes/live_disk.h"

/* Another process has the sandbox between two states, which mostly takes a restore's time. */
#define RETRY_MS 10
#define KILL_TRIES 2

static bool adopt_checkpoint(struct record *record, int checkpoint, struct error *error)
{
    record->generation = 1;
    auto_free char *name = checkpoint_name(record->generation);
    if (!folder_make(record->folder, name, 0700, error))
        return false;
    auto_close int folder = openat(record->folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return checkpoint_share(checkpoint, folder, error);
}

void lasting_abandon(struct record *record, struct sandbox *sandbox)
{
    auto_error struct error ignored = {0};
    sandbox_close(sandbox);
    record_remove(record, &ignored);
}

bool lasting_begin(const struct origin *origin, struct record *record, enum start_kind kind,
                   int checkpoint, struct sandbox *sandbox, struct error *error)
{
    if (!record_create(origin->store, record, error))
        return false;
    auto_free char *holder = text_format("sandboxes/%s", record->id);
    /* The machine starts up while the pin is written. */
    if ((checkpoint < 0 || adopt_checkpoint(record, checkpoint, error)) &&
        sandbox_start(origin, record, kind, sandbox, error) &&
        bundle_pin(origin->store, &origin->bundle.digest, holder, error))
        return true;
    lasting_abandon(record, sandbox);
    return false;
}

bool lasting_detach(struct record *record, struct sandbox *sandbox, struct error *error)
{
    if (!sandbox_control(sandbox, OPERATION_DETACH, NULL, NULL, error))
        return false;
    close_fd(&record->lock);
    record->state = SANDBOX_RUNNING;
    sandbox->supervisor = 0;
    sandbox_close(sandbox);
    return true;
}

/* Memory is given up only on request, so whatever stands in its way is an error. */
static bool check_memory_fits(const struct origin *origin, const struct record *record,
                              struct error *error)
{
    /* QEMU's devices load what its earlier versions saved, and refuse what they cannot. */
    auto_list struct list profile = {0};
    list_extend(&profile, &record->profile);
    pairs_set(&profile, "version", origin->host.version);
    auto_free char *why = NULL;
    if (!origin->host.kvm && text_equal(pairs_get(&profile, "accelerator"), "kvm"))
        why = text_format("it was paused under KVM, which does not work here: %s",
                          origin->host.why_no_kvm);
    else if (record->snapshot && !sandbox_snapshot(&origin->bundle, record))
        why = text_copy("the store no longer has the snapshot that it rests on");
    else if (profile_fits(&origin->host, &profile, &why))
        return true;
    return fail(error, "the sandbox's memory cannot be used here: %s", why);
}

static bool open_origin(const struct record *record, bool with_memory, struct origin *origin,
                        struct error *error)
{
    bool emulated = with_memory && text_equal(pairs_get(&record->profile, "accelerator"), "tcg");
    return bundle_open(origin->store, record->bundle, &origin->bundle, error) &&
           host_probe(origin->store, emulated ? "tcg" : "auto", &origin->host, error) &&
           (!with_memory || check_memory_fits(origin, record, error));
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

static bool fail_unloaded(const struct origin *origin, const struct record *record,
                          struct error *error)
{
    const char *version = pairs_get(&record->profile, "version");
    if (origin->host.version && !text_equal(version, origin->host.version))
        error_add_context(error, "it was paused under QEMU %s, and this is %s", version,
                          origin->host.version);
    return fail_hint(error,
                     "its pause is unharmed; `hardtack resume --cold`, or the API's `memory: "
                     "false`, keeps its files and gives up its processes");
}

static bool resume_locked(struct store *store, struct record *record, enum start_kind kind,
                          struct error *error)
{
    auto_origin struct origin origin = {.store = store};
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    auto_error struct error unready = {0};
    bool warm = kind == START_RESUME;
    if (!open_origin(record, warm, &origin, error))
        return warm && fail_unloaded(&origin, record, error);
    /* A service may trip over its own old locks. Its files can then be reached, to mend that. */
    bool ready = sandbox_start(&origin, record, kind, &sandbox, &unready);
    if (sandbox.door < 0 || (warm && !ready)) {
        error_move(error, &unready);
        return false;
    }
    forward_again(&sandbox, record);
    if (!lasting_detach(record, &sandbox, error))
        return warm && fail_unloaded(&origin, record, error);
    error_move(error, &unready);
    return ready || fail_context(error, "the sandbox runs, with its files, but is not ready");
}

static bool fail_down(const struct record *record, struct error *error)
{
    if (record->state == SANDBOX_REBOOTING)
        return fail(error, "the sandbox %s is rebooting; try again", record->id);
    error_set(error, ERROR_FAILURE, "the sandbox %s has crashed: %s", record->id,
              record->reason ? record->reason : "the cause is unknown");
    if (live_disk_exists(record))
        return fail_hint(error, "`hardtack resume %s` boots it, with all that it had synced",
                         record->id);
    if (record->paused_ms > 0)
        return fail_hint(error, "`hardtack resume %s` goes back to its pause of %s", record->id,
                         show_time(record->paused_ms).text);
    return fail_hint(error, "`hardtack logs %s` shows its console, and `hardtack kill` removes it",
                     record->id);
}

static bool choose_start(const struct record *record, struct resume how, enum start_kind *kind,
                         struct error *error)
{
    *kind = how.cold || record->profile.count == 0 ? START_USED : START_RESUME;
    if (record->state == SANDBOX_PAUSED)
        return true;
    if (record->state == SANDBOX_CRASHED && !how.after_a_crash)
        return fail_down(record, error);
    /* Format 1 had no live disk. */
    if (!how.from_last_pause && live_disk_exists(record)) {
        *kind = START_RECOVER;
        if (record->state == SANDBOX_CRASHED)
            progress_note(
                "hardtack: the sandbox had crashed; booting it with all that it had synced");
        return true;
    }
    if (record->paused_ms == 0)
        return how.from_last_pause ? fail(error, "the sandbox has never been paused")
                                   : fail_down(record, error);
    progress_note("hardtack: the sandbox had crashed; going back to its pause of %s",
                  show_time(record->paused_ms).text);
    return true;
}

/*
 * Has the supervisor do the operation, or else takes the lock, which then means that the sandbox is
 * paused or has crashed. It takes over `request`.
 */
static bool ask_or_lock(struct record *record, enum operation operation, json_t *request,
                        json_t **reply, bool *locked, struct error *error)
{
    json_auto_t *kept = request;
    struct sandbox sandbox = lasting_sandbox(record);
    for (*locked = false;; sleep_ms(RETRY_MS)) {
        if (sandbox_control(&sandbox, operation, json_incref(kept), reply, error))
            return true;
        if (error->kind != ERROR_NOT_RUNNING || !record_try_lock(record, locked, error))
            return false;
        error_clear(error);
        if (*locked)
            return true;
    }
}

bool lasting_wake(struct store *store, struct record *record, struct resume how,
                  struct error *error)
{
    bool locked = false;
    if (!ask_or_lock(record, OPERATION_STATUS, json_pack("{sb}", "in_use", true), NULL, &locked,
                     error))
        return false;
    if (!locked)
        return !(how.cold || how.from_last_pause) ||
               fail(error, "the sandbox is running; pause it first");
    if (how.timeout_ms > 0)
        record->timeout_ms = record->remaining_ms = how.timeout_ms;
    enum start_kind kind = START_RESUME;
    bool resumed =
        choose_start(record, how, &kind, error) && resume_locked(store, record, kind, error);
    if (record->state == SANDBOX_REBOOTING) {
        auto_error struct error ignored = {0};
        record->state = SANDBOX_CRASHED;
        record->reason = text_format("it did not come back from a reboot: %s", error->message);
        record_save(record, &ignored);
    }
    close_fd(&record->lock);
    return resumed;
}

bool lasting_pause(struct record *record, bool with_memory, struct error *error)
{
    bool locked = false;
    bool asked = ask_or_lock(record, OPERATION_PAUSE, json_pack("{sb}", "memory", with_memory),
                             NULL, &locked, error);
    close_fd(&record->lock);
    return asked && (!locked || record->state == SANDBOX_PAUSED || fail_down(record, error));
}

bool lasting_kill(struct store *store, struct record *record, struct error *error)
{
    bool locked = false;
    /* It may crash or expire under our hands, and is then for us to remove, or already gone. */
    for (int tries = 1; !ask_or_lock(record, OPERATION_KILL, NULL, NULL, &locked, error) &&
                        error->kind != ERROR_NOT_FOUND;
         tries++) {
        if (tries == KILL_TRIES)
            return false;
    }
    error_clear(error);
    if (record->group) {
        auto_free char *folder = sandbox_group_folder(store, record);
        network_group_tidy(folder);
    }
    return record_remove(record, error);
}

bool lasting_set_network(struct record *record, const struct record *wanted, struct error *error)
{
    bool locked = false;
    json_auto_t *change =
        json_pack("{so sb so}", "network", network_setting_to_json(&wanted->network), "trusted",
                  wanted->network_trusted, "labels", json_from_pairs(&wanted->labels));
    bool changed =
        ask_or_lock(record, OPERATION_SET_NETWORK, json_incref(change), NULL, &locked, error) &&
        (!locked || record_change_network(record, change, error));
    close_fd(&record->lock);
    return changed;
}

static bool share_pause(const struct record *record, const char *path, struct error *error)
{
    auto_free char *name = checkpoint_name(record->generation);
    auto_close int from = openat(record->folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_close int to = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return ((from >= 0 && to >= 0) || fail_errno(error, "cannot open the sandbox's %s", name)) &&
           checkpoint_share(from, to, error);
}

bool lasting_checkpoint(struct record *record, bool with_memory, const char *folder,
                        struct record *saved, struct error *error)
{
    bool locked = false;
    json_auto_t *reply = NULL;
    auto_free char *hex = allocate(2 * strlen(folder) + 1);
    hex_encode(folder, strlen(folder), hex);
    json_t *request = json_pack("{ss sb}", "folder", hex, "memory", with_memory);
    if (!ask_or_lock(record, OPERATION_CHECKPOINT, request, &reply, &locked, error))
        return false;
    if (!locked)
        return record_from_json(json_object_get(reply, "record"), saved, error);
    json_auto_t *json = record_to_json(record);
    bool shared = record->state == SANDBOX_PAUSED ? share_pause(record, folder, error)
                                                  : fail_down(record, error);
    close_fd(&record->lock);
    return shared && record_from_json(json, saved, error);
}

bool lasting_fork(struct store *store, const struct record *saved, const char *folder,
                  struct record *copy, struct error *error)
{
    json_auto_t *json = record_to_json(saved);
    if (!record_from_json(json, copy, error))
        return false;
    /* A name and a port of the host can each be only one sandbox's. */
    free(take_pointer(copy->name));
    list_clear(&copy->ports);
    copy->paused_ms = copy->remaining_ms = 0;

    auto_close int checkpoint = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    auto_origin struct origin origin = {.store = store};
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    bool warm = copy->profile.count > 0;
    if (checkpoint < 0)
        return fail_errno(error, "cannot open %s", folder);
    if (!open_origin(copy, warm, &origin, error) ||
        !lasting_begin(&origin, copy, warm ? START_NEW : START_USED, checkpoint, &sandbox, error))
        return false;
    if (lasting_detach(copy, &sandbox, error))
        return true;
    lasting_abandon(copy, &sandbox);
    return false;
}
