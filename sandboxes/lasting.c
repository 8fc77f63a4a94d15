#include "sandboxes/lasting.h"

#include "bundle/store/arrival.h"
#include "common/base/clock.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/file.h"
#include "common/process/progress.h"
#include "machine/supervisor/log.h"
#include "network/network.h"
#include "sandboxes/ended.h"
#include "sandboxes/generations.h"
#include "sandboxes/start.h"

/* Another process has the sandbox between two states, which mostly takes a restore's time. */
#define RETRY_MS 10
#define KILL_TRIES 2

static bool fail_down(const struct record *record, struct error *error)
{
    if (record->state == SANDBOX_REBOOTING)
        return fail(error, "the sandbox %s is rebooting; try again", record->id);
    if (record->state == SANDBOX_MOVED) {
        error_set(error, ERROR_FAILURE, "the sandbox %s has moved to %s", record->id,
                  record->remote);
        return fail_hint(error, "`hardtack resume %s` takes it back, unless another machine has it",
                         record->id);
    }
    error_set(error, ERROR_FAILURE, "the sandbox %s has crashed: %s", record->id,
              record->reason ? record->reason : "the cause is unknown");
    if (live_exists(record))
        return fail_hint(error, "`hardtack resume %s` boots it, with all that it had synced",
                         record->id);
    if (record->paused_ms > 0)
        return fail_hint(error, "`hardtack resume %s` goes back to its pause of %s", record->id,
                         show_time(record->paused_ms).text);
    return fail_hint(error, "`hardtack logs %s` shows its console, and `hardtack kill` removes it",
                     record->id);
}

/* A supervisor that was killed could not log that itself. */
static void note_recovery(const struct record *record)
{
    struct log log = {.folder = record->folder, .name = CONSOLE_LOG, .fd = -1};
    log_note(&log, "booting after a crash: %s", record->reason ? record->reason : "unknown");
    close_fd(&log.fd);
    progress_note("hardtack: the sandbox had crashed; booting it with all that it had synced");
}

static bool choose_start(const struct record *record, struct resume how, enum start_kind *kind,
                         struct error *error)
{
    *kind = how.cold || record->profile.count == 0 ? START_USED : START_RESUME;
    if (record->state == SANDBOX_PAUSED)
        return true;
    if (record->state == SANDBOX_MOVED || (record->state == SANDBOX_CRASHED && !how.after_a_crash))
        return fail_down(record, error);
    /* Format 1 had no live disk. */
    if (!how.from_last_pause && live_exists(record)) {
        *kind = START_RECOVER;
        if (record->state == SANDBOX_CRASHED)
            note_recovery(record);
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
        choose_start(record, how, &kind, error) && start_again(store, record, kind, error);
    if (record->state == SANDBOX_REBOOTING) {
        auto_error struct error ignored = {0};
        record->state = SANDBOX_CRASHED;
        record->reason = text_format("it did not come back from a reboot: %s", error->message);
        record_save(record, &ignored);
    }
    close_fd(&record->lock);
    return resumed;
}

/* What is saved must need no registry, and a guest that waits for one cannot be stopped. */
static bool complete_bundle(const struct record *record, struct error *error)
{
    auto_store struct store *store = NULL;
    auto_bundle struct bundle bundle = {0};
    auto_error struct error for_the_resume = {0};
    auto_free char *path = record_store_path(record);
    return !store_open_at(path, &store, &for_the_resume) ||
           !bundle_open(store, record->bundle, &bundle, &for_the_resume) ||
           bundle_complete(store, &bundle, error) ||
           fail_context(error, "cannot save the sandbox, so it goes on as it was");
}

static bool ask_to_pause(struct record *record, bool with_memory, bool insists, struct error *error)
{
    bool locked = false;
    if (!complete_bundle(record, error))
        return false;
    bool asked = ask_or_lock(record, OPERATION_PAUSE,
                             json_pack("{sb sb}", "memory", with_memory, "insists", insists), NULL,
                             &locked, error);
    close_fd(&record->lock);
    return asked && (!locked || record->state == SANDBOX_PAUSED || fail_down(record, error));
}

bool lasting_pause(struct record *record, bool with_memory, struct error *error)
{
    return ask_to_pause(record, with_memory, false, error);
}

bool lasting_pause_anyway(struct record *record, bool with_memory, struct error *error)
{
    return ask_to_pause(record, with_memory, true, error);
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
        auto_free char *folder = group_folder(store, record);
        network_group_tidy(folder);
    }
    auto_free char *reason = record->reason
                                 ? text_format("it was killed after a crash: %s", record->reason)
                                 : text_copy("it was killed");
    if (!record_end(record, reason, error))
        return false;
    /* A supervisor sees to this itself. */
    if (locked)
        record_leave_chores(store, record);
    return true;
}

/* Takes over `change`, which is as record_change_network() takes it. */
static bool change_record(struct record *record, json_t *change, struct error *error)
{
    bool locked = false;
    bool changed =
        ask_or_lock(record, OPERATION_SET_NETWORK, json_incref(change), NULL, &locked, error) &&
        (!locked || record_change_network(record, change, error));
    close_fd(&record->lock);
    json_decref(change);
    return changed;
}

bool lasting_set_network(struct record *record, const struct record *wanted, struct error *error)
{
    json_t *change =
        json_pack("{so sb so ss*}", "network", network_setting_to_json(&wanted->network), "trusted",
                  wanted->network_source == NETWORK_TRUSTED, "labels",
                  json_from_pairs(&wanted->labels), "sealed_secrets", wanted->sealed_secrets);
    return change_record(record, change, error);
}

bool lasting_add_labels(struct record *record, const struct list *labels, struct error *error)
{
    return change_record(record, json_pack("{so}", "labels", json_from_pairs(labels)), error);
}

static bool share_pause(const struct record *record, const char *path, struct error *error)
{
    const struct engine *engine = NULL;
    auto_close int from = -1;
    auto_close int to = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (to >= 0 || fail_errno(error, "cannot open %s", path)) &&
           engine_named(record->engine, &engine, error) && pause_open(record, &from, error) &&
           engine->clone(from, to, error);
}

bool lasting_checkpoint(struct record *record, bool with_memory, const char *folder,
                        struct record *saved, struct error *error)
{
    bool locked = false;
    if (!complete_bundle(record, error))
        return false;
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

void lasting_keep_stopped(const struct record *record, struct call *call)
{
    struct sandbox sandbox = lasting_sandbox(record);
    auto_error struct error not_running = {0};
    call_open(&sandbox, OPERATION_STAY, NULL, call, &not_running);
}
