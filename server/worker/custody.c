#include "server/worker/custody.h"

#include <signal.h>

#include "common/base/text.h"
#include "server/api/sandboxes/views.h"
#include "server/fleet/relay.h"
#include "server/sandboxes/retention.h"
#include "server/sandboxes/start.h"
#include "server/worker/depot.h"
#include "server/worker/likeness.h"
#include "server/worker/quota.h"
#include "server/worker/self.h"
#include "server/worker/turns.h"

#define DRAINING "the worker is stopping"
#define MOVED "the sandbox is moving to another worker"
/* Of the guest's running time, for gateways to take up its commands' streams again. */
#define STREAMS_AWAITED_MS 30000
#define AGENT_PATIENCE_MS 5000

/* One sandbox, during its turn. */
struct standing {
    const struct server *server;
    const char *id;
    struct replica copy;
    struct object object;
    struct holding holding;
};

static struct standing standing_begin(const struct server *server, const char *id)
{
    turn_take(id);
    return (struct standing){server, id, REPLICA_INIT, object_named(KIND_SANDBOX, id)};
}

static void standing_end(struct standing *standing)
{
    replica_clear(&standing->copy);
    object_clear(&standing->object);
    turn_end(standing->id);
}

#define auto_standing CLEANUP(standing_end)

static bool look_here(struct standing *standing, struct error *error)
{
    return replica_read(standing->server, standing->id, &standing->copy, error);
}

/* Another team's is not there to be found. */
static bool look_up(struct standing *standing, struct error *error)
{
    struct object *object = &standing->object;
    if (is_sandbox_id(standing->id) && !object_read(object, error))
        return false;
    if (!text_equal(object_text(object, "team"), team_label(standing->server)))
        object_clear(object);
    standing->holding = holding_of(object);
    return true;
}

static bool is_mine(const struct holding *holding)
{
    return text_equal(holding->worker, self.name);
}

static bool write_holding(struct standing *standing, json_t *document, struct error *error)
{
    bool written = object_write(&standing->object, document, error);
    standing->holding = holding_of(&standing->object);
    return written || (error->code == ESTALE && fail_elsewhere(error, MOVED));
}

static bool forget(struct standing *standing, struct error *error)
{
    if (!object_remove(&standing->object, error))
        return error->code == ESTALE && fail_elsewhere(error, MOVED);
    depot_discard(standing->holding.image);
    return replica_drop(standing->server, &standing->copy, error);
}

/* What the holding should be, once a paused copy has been pushed. */
static json_t *describe(const struct replica *copy, struct holding holding)
{
    const struct record *record = &copy->hosted.record;
    json_auto_t *listed = view_listed(&copy->hosted);
    holding.is_held = record->state != SANDBOX_PAUSED;
    holding.is_moving &= !holding.is_held;
    holding.is_asking = false;
    holding.image = holding.is_held ? holding.image : copy->image ?: "";
    if (!holding.is_moving) {
        holding.runs = replica_runs(copy);
        holding.listed = listed;
        holding.created_ms = record->created_ms;
        holding.expiry_ms = retention_of(record).expiry_ms;
    }
    return holding_to_json(&holding);
}

bool custody_is_settled(const struct replica *copy, const struct object *object)
{
    struct holding holding = holding_of(object);
    if (!copy->is_here)
        return !holding.is_held && !holding_has_expired(&holding);
    json_auto_t *wanted = describe(copy, holding);
    return (holding.is_held || copy->is_as_image) && json_equal(wanted, object->document);
}

static bool settle(struct standing *standing, struct error *error)
{
    struct replica *copy = &standing->copy;
    const struct holding *holding = &standing->holding;
    if (!look_here(standing, error) || !look_up(standing, error))
        return false;
    if (copy->is_here && !(is_mine(holding) && replica_counts(copy, holding)))
        return replica_drop(standing->server, copy, error) && fail_elsewhere(error, MOVED);
    if (!is_mine(holding) || custody_is_settled(copy, &standing->object))
        return true;
    if (!copy->is_here)
        return forget(standing, error);
    auto_free char *earlier = text_copy(holding->image);
    bool is_paused = copy->hosted.record.state == SANDBOX_PAUSED;
    auto_free char *likeness = is_paused ? likeness_make(&copy->hosted) : NULL;
    standing->holding.likeness = likeness;
    if ((is_paused && !replica_push(standing->server, copy, error)) ||
        !write_holding(standing, describe(copy, *holding), error))
        return false;
    if (!text_equal(earlier, holding->image))
        depot_discard(earlier);
    return true;
}

bool custody_settle(const struct server *server, const char *id, struct error *error)
{
    auto_standing struct standing standing = standing_begin(server, id);
    return settle(&standing, error);
}

static bool fail_not_here(const struct holding *holding, const char *lost, struct error *error)
{
    if (!holding->is_held || !text_equal(holding->worker, lost))
        return fail_elsewhere(error, MOVED);
    error_set_status(error, 502, "The sandbox was not found running: its worker %s does not answer",
                     lost);
    return fail_hint(error, "it goes on if that worker comes back, and Sandbox.kill() gives it up");
}

/* One that cannot be resumed here is left paused, where its owner hears why and can boot it. */
static bool resume_moved(struct standing *standing, struct error *error)
{
    if (hosted_wake(standing->server, &standing->copy.hosted, (struct resume){0}, error))
        return true;
    auto_error struct error ignored = {0};
    if (error->code == EREMOTE || status_of(error) == 503 || !look_here(standing, &ignored) ||
        !look_up(standing, &ignored) || !is_mine(&standing->holding) || !standing->copy.is_here)
        return false;
    standing->holding.is_moving = false;
    if (standing->copy.is_as_image)
        write_holding(standing, describe(&standing->copy, standing->holding), &ignored);
    return false;
}

static bool fetch(const struct server *server, const char *id, const char *lost,
                  bool is_for_traffic, json_t **likeness, struct error *error)
{
    auto_standing struct standing standing = standing_begin(server, id);
    struct replica *copy = &standing.copy;
    const struct holding *holding = &standing.holding;
    if (!look_here(&standing, error) || (!replica_runs(copy) && !look_up(&standing, error)))
        return false;
    if (replica_runs(copy))
        return true;
    if (!standing.object.document || holding_has_expired(holding))
        return replica_drop(server, copy, error);
    if (!is_mine(holding))
        return fail_not_here(holding, lost, error);
    if (likeness && !replica_counts(copy, holding) && (*likeness = likeness_of(holding))) {
        if (!is_for_traffic ||
            !json_is_true(json_object_get(json_object_get(*likeness, "lifecycle"), "autoResume")))
            return true;
        json_decref(take_pointer(*likeness));
    }
    if (self.is_draining && (copy->is_here || !holding->is_held))
        return fail_elsewhere(error, DRAINING);
    if (!holding->is_held && !replica_counts(copy, holding) &&
        !replica_pull(server, id, holding->image, copy, error))
        return false;
    return !holding->is_moving || !copy->is_here || resume_moved(&standing, error);
}

bool custody_fetch(const struct server *server, const char *id, const char *lost, json_t **likeness,
                   struct error *error)
{
    return fetch(server, id, lost, false, likeness, error);
}

bool custody_fetch_for_traffic(const struct server *server, const char *id, const char *lost,
                               struct error *error)
{
    json_auto_t *likeness = NULL;
    return fetch(server, id, lost, true, &likeness, error) &&
           (!likeness || fail_as(error, ERROR_NOT_RUNNING, "the sandbox is paused"));
}

bool custody_begin_start(const struct server *server, const char *id, struct load wanted,
                         struct error *error)
{
    turn_take(id);
    auto_standing struct standing standing = standing_begin(server, id);
    struct holding *holding = &standing.holding;
    bool is_new = wanted.sandboxes > 0;
    if (!is_new && !look_here(&standing, error))
        return false;
    if (replica_runs(&standing.copy))
        return true;
    if (is_new ? self.is_closed : self.is_draining)
        return fail_elsewhere(error, DRAINING);
    if (is_new)
        *holding = (struct holding){team_label(server), self.name, "", .memory = wanted.memory,
                                    .disk = wanted.disk};
    else if (!look_up(&standing, error))
        return false;
    else if (!is_mine(holding) || !replica_counts(&standing.copy, holding))
        return fail_elsewhere(error, MOVED);
    holding->is_held = holding->runs = true;
    holding->is_asking = !holding->is_moving;
    holding->starts++;
    if (write_holding(&standing, holding_to_json(holding), error))
        return !holding->is_asking || quota_check(server, &standing.object, wanted, NULL, error);
    return false;
}

/* What cannot be settled now is found by the next round. */
void custody_end_start(const struct server *server, const char *id, bool has_begun)
{
    auto_error struct error ignored = {0};
    if (has_begun || self.holdings.is_fresh)
        custody_settle(server, id, &ignored);
    turn_end(id);
}

bool custody_end(const struct server *server, const char *id, const char *lost, struct error *error)
{
    auto_standing struct standing standing = standing_begin(server, id);
    if (!look_here(&standing, error) || !look_up(&standing, error))
        return false;
    if (!standing.object.document)
        return fail_as(error, ERROR_NOT_FOUND, "the sandbox '%s' was not found", id);
    return is_mine(&standing.holding) || text_equal(standing.holding.worker, lost)
               ? forget(&standing, error)
               : fail_elsewhere(error, MOVED);
}

/* An agent that is too old for it still keeps much, and a stream tells if that was not enough. */
static void expect_streams(struct standing *standing, bool is_leaving)
{
    struct sandbox sandbox = standing->copy.hosted.sandbox;
    auto_buffer struct buffer fields = {0};
    auto_buffer struct buffer result = {0};
    auto_error struct error ignored = {0};
    sandbox.patience_ms = AGENT_PATIENCE_MS;
    fields_add_number(&fields, FIELD_TIMEOUT, is_leaving ? STREAMS_AWAITED_MS : 0);
    set_has_left(standing->id, is_leaving);
    sandbox_ask(&sandbox, OPERATION_KEEP_OUTPUT, &fields, &result, &ignored);
}

/* It would go with its worker. As one that has crashed, it keeps what it has synced. */
static void make_crash(const struct hosted *hosted)
{
    json_auto_t *status = NULL;
    auto_error struct error ignored = {0};
    sandbox_control(&hosted->sandbox, OPERATION_STATUS, NULL, &status, &ignored);
    pid_t monitor = (pid_t)json_integer_value(json_object_get(status, "monitor_pid"));
    if (monitor > 0)
        kill(monitor, SIGKILL);
}

/* Only a pause can be pushed, so one that has crashed is booted, and paused without its memory. */
static bool stop(struct standing *standing, struct error *error)
{
    struct hosted *hosted = &standing->copy.hosted;
    struct server alone = *standing->server;
    alone.fleet = NULL;
    standing->holding.is_moving = replica_runs(&standing->copy);
    standing->holding.starts++;
    if (!write_holding(standing, holding_to_json(&standing->holding), error))
        return false;
    /* A service that does not get ready is no reason to lose its files. */
    auto_error struct error unready = {0};
    if (hosted->record.state != SANDBOX_RUNNING)
        hosted_wake(&alone, hosted, (struct resume){0}, &unready);
    expect_streams(standing, true);
    if (lasting_pause_anyway(&hosted->record, standing->holding.is_moving, error))
        return true;
    if (error->code == ETIME)
        make_crash(hosted);
    expect_streams(standing, false);
    return false;
}

bool custody_hand_on(const struct server *server, const char *id, struct error *error)
{
    auto_standing struct standing standing = standing_begin(server, id);
    struct replica *copy = &standing.copy;
    return settle(&standing, error) &&
           (!copy->is_here || !standing.holding.is_held ||
            (stop(&standing, error) && settle(&standing, error))) &&
           (!copy->is_here || !standing.holding.is_held ||
            fail(error, "the sandbox did not stay paused")) &&
           replica_drop(server, copy, error);
}
