/* The receiving side of moving.h. */
#include "bundle/registry/pull.h"
#include "bundle/store/parts.h"
#include "bundle/store/standing.h"
#include "bundle/trust/trust.h"
#include "bundle/writer/moved.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/process/progress.h"
#include "engine/saved.h"
#include "sandboxes/generations.h"
#include "sandboxes/lasting.h"
#include "sandboxes/names.h"
#include "server/moving/moving.h"

static bool fail_no_sandbox(struct error *error)
{
    error_set(error, ERROR_FAILURE,
              "it holds no paused sandbox, or none that a required key has signed");
    return fail_hint(error,
                     "`hardtack create` starts a sandbox of a bundle, and `push --sign` signs one");
}

static bool want_all(void *context, const struct index *index, const struct bundle *bundle,
                     bool *wanted, struct error *error)
{
    (void)context;
    (void)bundle;
    for (size_t i = 0; i < index->part_count; i++)
        wanted[i] = true;
    return moved_find_listed(index) || fail_no_sandbox(error);
}

/* A move that is not signed is dropped from the bundle, whose last part is then an earlier move. */
static bool check_latest(struct store *store, const struct bundle *bundle, struct error *error)
{
    auto_index struct index index = {0};
    if (!index_load(store, NULL, &bundle->digest, &index, error))
        return false;
    const struct part *listed = moved_find_listed(&index);
    const struct snapshot *found = moved_find(bundle);
    return (listed && found && digest_equal(&listed->manifest.digest, &found->digest)) ||
           fail_no_sandbox(error);
}

static bool fetch(struct store *store, const struct receipt *receipt, const char *name,
                  struct bundle *bundle, struct error *error)
{
    const struct pull pull = {receipt->remote, receipt->key_files, want_all, .gives_no_name = true};
    return registry_pull(store, &pull, bundle, &(struct traffic){0}, error) &&
           trust_check(store, name, receipt->key_files, bundle, error) &&
           (check_latest(store, bundle, error) || fail_context(error, "%s", name));
}

/*
 * Gives the pause as this host's engine keeps one. If its memory could not be resumed here, that is
 * a failure only if it `must_fit`.
 */
static bool unpack(struct store *store, const struct bundle *bundle, const struct moved *moved,
                   const struct record *record, bool must_fit, int folder, struct error *error)
{
    auto_task struct task *task = task_begin("unpacking the sandbox");
    auto_origin struct origin origin = {.store = store};
    auto_scratch struct scratch packed = {.lease = -1};
    const struct snapshot *snapshot = NULL;
    bool with_memory = record->profile.count > 0;
    bool fits = lasting_open_origin(record, with_memory && must_fit, &origin, &snapshot, error);
    if (fits && store_scratch(store, &packed, error) &&
        moved_unpack(store, bundle, moved, packed.lease, error) &&
        (origin.host.engine->unpack(&origin, with_memory, packed.lease, folder, error) ||
         (!must_fit && error->code == ENOEXEC))) {
        error_clear(error);
        task_succeed(task);
        return true;
    }
    if (!fits && !origin.host.version)
        return fail_context(error, "the sandbox needs the engine %s, and stays in the registry",
                            record->engine);
    if (with_memory && must_fit && (!fits || error->code == ENOEXEC))
        error_set_hint(error,
                       "it stays in the registry for a host like the one that paused it; `hardtack "
                       "resume --cold` takes its files, and gives up its processes");
    return false;
}

/* What a sandbox left here is replaced only by a later state of it. */
static bool check_superseded(const struct record *left, struct error *error)
{
    auto_repository struct repository *repository = NULL;
    bool is_taken = false;
    if (move_open_repository(left, &repository, error) &&
        claim_is_taken(repository, left->move, left->claim, &is_taken, error) && is_taken)
        return true;
    error_set(error, ERROR_FAILURE,
              "this machine has the sandbox %s as it moved to %s, and cannot confirm that it was "
              "resumed from there",
              left->id, left->remote);
    return fail_hint(error, "if that copy is not needed, remove it with `hardtack kill %s`",
                     left->id);
}

/* A record of generation 0 holds the id and the name until the pause is durable. */
static bool install(struct store *store, const struct bundle *bundle, int pause,
                    struct record *record, struct error *error)
{
    auto_close int own = -1;
    auto_free char *holder = text_format("sandboxes/%s", record->id);
    if (!record_place(store, record, error))
        return false;
    record->generation = 1;
    if (!bundle_pin(store, &bundle->digest, holder, error) || !pause_make(record, &own, error) ||
        !saved_clone(pause, own, error) || !saved_sync(own, error) ||
        !folder_sync(record->folder, ".", error) || !record_sync_names(record, error) ||
        !record_save(record, error))
        return false;
    standing_set(store, &bundle->digest, STANDING_DELETED);
    return true;
}

static bool check_free(const struct record *record, struct error *error)
{
    auto_repository struct repository *repository = NULL;
    bool is_taken = false;
    if (!move_open_repository(record, &repository, error) ||
        !claim_is_taken(repository, record->move, record->claim, &is_taken, error))
        return false;
    /* That says so, and writes nothing. */
    return !is_taken || claim_take(repository, record->move, record->claim, error) ||
           fail_context(error, "%s", record->remote);
}

/* Sets `*is_here` if the store has this very move already, in `left`. */
static bool find_left(struct store *store, const struct record *record, struct record *left,
                      bool *is_here, struct error *error)
{
    if (!record_open(store, record->id, left, error)) {
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        error_clear(error);
        return true;
    }
    if (left->state == SANDBOX_MOVED && !move_lock(left, error))
        return false;
    bool has_moved = left->state == SANDBOX_MOVED;
    *is_here = has_moved ? text_equal(left->move, record->move) && left->generation > 0
                         : text_equal(left->bundle, record->bundle);
    if (!has_moved && !*is_here)
        return fail(error, "the sandbox %s is on this machine already, and is %s", left->id,
                    sandbox_state_name(left->state));
    return true;
}

bool move_receive(struct store *store, const struct receipt *receipt, struct record *record,
                  struct error *error)
{
    auto_free char *name = reference_text(receipt->remote);
    auto_bundle struct bundle bundle = {0};
    auto_moved struct moved moved = {0};
    auto_record struct record left = RECORD_INIT;
    auto_scratch struct scratch pause = {.lease = -1};
    bool is_here = false;
    if (!fetch(store, receipt, name, &bundle, error) ||
        !moved_read(store, &bundle, &moved, error) ||
        !record_from_travel(moved.record, record, error))
        return false;
    free(record->reference);
    record->reference = text_copy(name);
    move_mark(&bundle, receipt->remote, record);
    if (!find_left(store, record, &left, &is_here, error))
        return false;
    if (is_here) {
        progress_note("hardtack: this machine has that sandbox already, and it keeps the options "
                      "that it had here");
        return left.state != SANDBOX_MOVED || move_claim(&left, receipt->takes_over, error);
    }
    bool replaces = left.lock >= 0;
    if ((!receipt->takes_over && !check_free(record, error)) ||
        (replaces && left.generation > 0 && !check_superseded(&left, error)) ||
        !record_welcome(store, &bundle.portable.settings, receipt->welcome, record, error) ||
        !store_scratch(store, &pause, error) ||
        !unpack(store, &bundle, &moved, record, true, pause.lease, error) ||
        (replaces && !record_remove(&left, error)) ||
        !install(store, &bundle, pause.lease, record, error))
        return false;
    if (move_claim(record, receipt->takes_over, error))
        return true;
    auto_error struct error ignored = {0};
    if (error->code == EBUSY)
        record_remove(record, &ignored);
    return false;
}

bool move_receive_whole(struct store *store, const struct reference *remote, struct record *record,
                        struct error *error)
{
    auto_free char *name = reference_text(remote);
    auto_bundle struct bundle bundle = {0};
    auto_moved struct moved moved = {0};
    auto_scratch struct scratch pause = {.lease = -1};
    if (!fetch(store, &(struct receipt){remote, &(struct list){0}}, name, &bundle, error) ||
        !moved_read(store, &bundle, &moved, error) ||
        !record_from_json(moved.record, record, error))
        return false;
    if (!remote->has_digest || !is_sandbox_id(record->id) || record->state != SANDBOX_PAUSED)
        return fail(error, "%s is not the digest of a fleet's sandbox", name);
    free(record->bundle);
    record->bundle = text_copy(digest_name(&bundle.digest).text);
    record->generation = 0;
    return store_scratch(store, &pause, error) &&
           unpack(store, &bundle, &moved, record, false, pause.lease, error) &&
           install(store, &bundle, pause.lease, record, error);
}
