#include "server/moving/moving.h"

#include "bundle/registry/push.h"
#include "bundle/store/arrival.h"
#include "bundle/store/chores.h"
#include "bundle/store/standing.h"
#include "bundle/store/transfer.h"
#include "bundle/writer/moved.h"
#include "common/base/clock.h"
#include "common/base/hex.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/process/progress.h"
#include "sandboxes/generations.h"

/* A supervisor that has just paused its sandbox lets go of it a moment later. */
#define LOCK_TRIES 500
#define LOCK_RETRY_MS 10

bool move_lock(struct record *record, struct error *error)
{
    bool locked = record->lock >= 0;
    for (int tries = 0; !locked && tries < LOCK_TRIES; tries++) {
        if (!record_try_lock(record, &locked, error))
            return false;
        if (!locked)
            sleep_ms(LOCK_RETRY_MS);
    }
    return locked || fail(error, "another command is using the sandbox %s; try again", record->id);
}

void move_mark(const struct bundle *bundle, const struct reference *remote, struct record *record)
{
    unsigned char random[16];
    random_fill(random, sizeof random);
    record->claim = allocate(2 * sizeof random + 1);
    hex_encode(random, sizeof random, record->claim);
    record->state = SANDBOX_MOVED;
    record->remote = reference_text(remote);
    record->move = text_copy(digest_name(&moved_find(bundle)->digest).text);
    free(record->bundle);
    record->bundle = text_copy(digest_name(&bundle->digest).text);
}

bool move_open_repository(const struct record *record, struct repository **repository,
                          struct error *error)
{
    auto_reference struct reference remote = {0};
    return reference_parse(record->remote, &remote, error) &&
           repository_open(&remote, ACCESS_PUSH, repository, error);
}

bool move_claim(struct record *record, bool takes_over, struct error *error)
{
    auto_repository struct repository *repository = NULL;
    if (!move_lock(record, error))
        return false;
    if (record->state != SANDBOX_MOVED)
        return true;
    if (record->generation == 0) {
        error_set(error, ERROR_FAILURE, "the sandbox %s has not arrived whole", record->id);
        return fail_hint(error, "repeat `hardtack resume %s`", record->remote);
    }
    if (!move_open_repository(record, &repository, error) ||
        !(takes_over ? claim_seize : claim_take)(repository, record->move, record->claim, error)) {
        if (!takes_over)
            return fail_context(error, "%s", record->remote);
        progress_note("warning: %s may still offer the sandbox to others: %s", record->remote,
                      error->message);
        error_clear(error);
    }
    record->state = SANDBOX_PAUSED;
    free(take_pointer(record->remote));
    free(take_pointer(record->move));
    free(take_pointer(record->claim));
    return record_save(record, error);
}

/* It holds the guest's memory, so it goes as soon as nothing uses it. */
static bool doom(struct store *store, const struct bundle *bundle)
{
    standing_set(store, &bundle->digest, STANDING_DELETED);
    chores_add(store, CHORE_FILES);
    return true;
}

/* Takes over `shown`, which is the record as it travels. */
static bool write_bundle(struct store *store, const struct record *record, json_t *shown,
                         struct bundle *made, struct error *error)
{
    json_auto_t *json = shown;
    auto_task struct task *task = task_begin("finding what the sandbox has changed");
    auto_bundle struct bundle from = {0};
    auto_scratch struct scratch packed = {.lease = -1};
    auto_close int pause = -1;
    const struct engine *engine = NULL;
    if (!bundle_open(store, record->bundle, &from, error) ||
        !bundle_complete(store, &from, error) || !engine_named(record->engine, &engine, error) ||
        !pause_open(record, &pause, error) || !store_scratch(store, &packed, error) ||
        !engine->pack(pause, packed.lease, error))
        return false;
    struct digest digest;
    auto_error struct error was_booted = {0};
    const struct snapshot *base = digest_parse(record->snapshot ?: "", &digest, &was_booted)
                                      ? bundle_find_snapshot(&from, &digest)
                                      : NULL;
    if (!moved_write(store, &from, base, packed.lease, json, made, error))
        return false;
    task_succeed(task);
    return doom(store, made);
}

/* Until its record is saved here, a failure leaves the sandbox paused as it was. */
static bool give_up(struct store *store, struct repository *repository, const struct push *push,
                    struct record *record, struct error *error)
{
    auto_free char *holder = text_format("sandboxes/%s", record->id);
    struct digest before;
    if (!digest_parse(record->bundle, &before, error))
        return false;
    move_mark(push->bundle, push->remote, record);
    if (!claim_offer(repository, record->move, error) ||
        !bundle_pin(store, &push->bundle->digest, holder, error) || !record_save(record, error))
        return false;
    bundle_unpin(store_fd(store), &before, holder);
    return true;
}

static bool check_repeat(struct repository *repository, const struct record *record,
                         const char *remote, struct error *error)
{
    bool is_taken = false;
    if (!text_equal(record->remote, remote)) {
        error_set(error, ERROR_FAILURE, "the sandbox %s has moved to %s", record->id,
                  record->remote);
        return fail_hint(error, "take it back first, with `hardtack resume %s`", record->id);
    }
    return claim_is_taken(repository, record->move, NULL, &is_taken, error) &&
           (!is_taken ||
            fail(error, "the sandbox %s has been resumed since it was pushed", record->id));
}

static bool fail_unpaused(const struct record *record, struct error *error)
{
    error_set(error, ERROR_FAILURE, "the sandbox %s is %s, and only a paused one can move",
              record->id, sandbox_state_name(record->state));
    return fail_hint(error, "%s`hardtack pause %s` first",
                     record->state == SANDBOX_CRASHED ? "resume it, and " : "", record->id);
}

bool move_send(struct store *store, struct record *record, const struct reference *remote,
               const struct private_key *key, struct digest *pushed, struct traffic *traffic,
               struct error *error)
{
    if (record->state != SANDBOX_RUNNING && !move_lock(record, error))
        return false;
    bool repeats = record->state == SANDBOX_MOVED;
    if (!repeats && record->state != SANDBOX_PAUSED)
        return fail_unpaused(record, error);

    auto_free char *name = reference_text(remote);
    auto_repository struct repository *repository = NULL;
    auto_bundle struct bundle bundle = {0};
    auto_buffer struct buffer index = {0};
    const struct push push = {&bundle, remote, .leaves_tag = true};
    if (!repository_open(remote, ACCESS_PUSH, &repository, error) ||
        (repeats && !check_repeat(repository, record, name, error)) ||
        !claim_check_tag(repository, remote->tag, record->move, error) ||
        !(repeats ? bundle_open(store, record->bundle, &bundle, error)
                  : write_bundle(store, record, record_for_travel(record), &bundle, error)) ||
        (key && !(bundle_sign(store, key, &bundle, error) && doom(store, &bundle))) ||
        !blob_read(store, &bundle.digest, &index, error) ||
        !registry_push(store, &push, pushed, traffic, error) ||
        !claim_check_tag(repository, remote->tag, record->move, error) ||
        (!repeats && !give_up(store, repository, &push, record, error)))
        return false;
    if (repository_put_manifest(repository, remote->tag, MEDIA_OCI_INDEX, &index, error))
        return true;
    error_add_context(error, "the sandbox has moved, but the tag %s may not be set", name);
    return fail_hint(error, "repeat the push, or take it back with `hardtack resume %s`",
                     record->id);
}

bool move_send_whole(struct store *store, struct record *record, const struct reference *remote,
                     struct digest *pushed, struct error *error)
{
    auto_bundle struct bundle bundle = {0};
    if (!move_lock(record, error) ||
        (record->state != SANDBOX_PAUSED && !fail_unpaused(record, error)) ||
        !write_bundle(store, record, record_to_json(record), &bundle, error))
        return false;
    return registry_push(store, &(struct push){&bundle, remote}, pushed, &(struct traffic){0},
                         error);
}
