#include "server/worker/rounds.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/process/progress.h"
#include "server/teams/scope.h"
#include "server/worker/custody.h"
#include "server/worker/depot.h"
#include "server/worker/self.h"
#include "server/worker/turns.h"

/* A paused sandbox resumes sooner where it was, but takes room there. */
#define COPY_KEPT_MS 600000
#define DRAIN_THREADS 8
#define DRAIN_RETRY_MS 1000
/* A guest can hold a thread up for minutes, so the next round has threads of its own. */
#define DRAIN_ROUND_MS 10000
/* For calls that are under way, while new ones are kept waiting. */
#define VISIT_GRACE_MS 2000
#define VISIT_POLL_MS 10

/* One sandbox, as the store and the view have it. */
struct sight {
    const struct server *server;
    const char *id;
    bool has_turn;
    struct replica copy;
    struct object object;
};

struct round {
    const struct server *whole;
    bool (*visit)(struct round *round, struct sight *sight, struct error *error);
    bool is_hurried;
    struct list names; /* TEAM/ID */
    atomic_size_t next;
    atomic_size_t done;
    atomic_size_t users; /* in a drain; the last frees it */
};

static bool add_stored(void *names, const struct server *server, struct error *error)
{
    auto_list struct list ids = {0};
    if (!record_list_ids(server->store, &ids, error))
        return false;
    for (size_t i = 0; i < ids.count; i++)
        list_add_format(names, "%s/%s", team_label(server), ids.items[i]);
    return true;
}

static void add_held(void *names, const struct object *object)
{
    list_add_format(names, "%s/%s", holding_of(object).team, object->key);
}

static bool gather(struct round *round, struct error *error)
{
    auto_list struct list all = {0};
    if (!scope_each(round->whole, add_stored, &all, error))
        return false;
    view_each(&self.holdings, add_held, &all);
    list_sort(&all);
    for (size_t i = 0; i < all.count; i++) {
        if (i == 0 || !text_equal(all.items[i], all.items[i - 1]))
            list_add(&round->names, all.items[i]);
    }
    return true;
}

static void give_up_turn(struct sight *sight)
{
    if (sight->has_turn)
        turn_end(sight->id);
    sight->has_turn = false;
}

/* One that another thread is at work on is left for the next round. */
static bool look_at(struct round *round, const struct server *server, const char *id,
                    struct error *error)
{
    struct sight sight = {server, id, turn_try(id), REPLICA_INIT, object_named(KIND_SANDBOX, id)};
    view_get(&self.holdings, &sight.object);
    bool visited = !sight.has_turn || (replica_read(server, id, &sight.copy, error) &&
                                       round->visit(round, &sight, error));
    replica_clear(&sight.copy);
    object_clear(&sight.object);
    give_up_turn(&sight);
    return visited;
}

/* One sandbox's trouble is no reason to pass over the next. The last failure is left in `error`. */
static void walk(struct round *round, struct error *error)
{
    for (size_t i; (i = round->next++) < round->names.count;) {
        char *id = round->names.items[i];
        const char *team = strsep(&id, "/");
        auto_scope struct scope scope = {0};
        auto_error struct error failure = {0};
        if (((!*team || scope_enter_team(&scope, round->whole, team, &failure)) &&
             look_at(round, *team ? &scope.server : round->whole, id, &failure)) ||
            failure.code == EREMOTE)
            continue;
        error_add_context(&failure, "the sandbox %s", id);
        error_move(error, &failure);
    }
}

static bool is_in_the_way(const struct round *round, const struct replica *copy)
{
    return copy->is_as_image && !is_visited(copy->hosted.record.id) &&
           (copy->marked_ms + COPY_KEPT_MS < unix_ms() ||
            round->names.count > round->whole->limits.sandboxes / 2);
}

static bool tend(struct round *round, struct sight *sight, struct error *error)
{
    struct holding holding = holding_of(&sight->object);
    if (!self.holdings.is_fresh || self.is_draining ||
        (holding_is_claim(&holding) && is_visited(sight->id)))
        return true;
    if (!custody_is_settled(&sight->copy, &sight->object))
        return custody_settle(sight->server, sight->id, error);
    if (holding.is_moving)
        return custody_fetch(sight->server, sight->id, NULL, NULL, error);
    if (!is_in_the_way(round, &sight->copy))
        return true;
    /* The view may be behind a start that failed, and left the sandbox held. */
    return custody_settle(sight->server, sight->id, error) &&
           replica_drop(sight->server, &sight->copy, error);
}

bool round_tend(void *server, struct error *error)
{
    struct round round = {server, tend};
    if (gather(&round, error))
        walk(&round, error);
    list_clear(&round.names);
    return !error->message;
}

/* A pause cuts the guest's connections, so one that is in use is served on while there is time. */
static bool hand_on(struct round *round, struct sight *sight, struct error *error)
{
    const char *id = sight->id;
    if (!sight->copy.is_here && !holding_of(&sight->object).is_held) {
        round->done++;
        return true;
    }
    if (!self.holdings.is_fresh)
        return fail(error, "the Kubernetes API is away");
    if (!round->is_hurried && visited_for_ms(id) >= VISIT_GRACE_MS)
        return true;
    give_up_turn(sight);
    uint64_t until = monotonic_ms() + VISIT_GRACE_MS;
    visits_set_closed(id, true);
    while (is_visited(id) && monotonic_ms() < until)
        sleep_ms(VISIT_POLL_MS);
    bool went_well =
        (is_visited(id) && !round->is_hurried) || custody_hand_on(sight->server, id, error);
    visits_set_closed(id, false);
    return went_well;
}

static void leave(struct round *round)
{
    if (--round->users > 0)
        return;
    list_clear(&round->names);
    free(round);
}

static void *walk_and_tell(void *round)
{
    auto_error struct error error = {0};
    pthread_detach(pthread_self());
    walk(round, &error);
    if (error.message)
        progress_note("hardtack: cannot hand on %s", error.message);
    leave(round);
    return NULL;
}

/* A start or a move that is under way has its turn, and is found by a later round. */
static bool drain_once(const struct server *server, bool is_hurried)
{
    struct round *round = allocate(sizeof *round);
    *round = (struct round){server, hand_on, is_hurried, .users = 1};
    auto_error struct error error = {0};
    bool is_empty = !turns_are_taken();
    if (!gather(round, &error))
        progress_note("hardtack: cannot drain: %s", error.message);
    /* More pushes at once would only share the link, and might all be cut off unfinished. */
    for (int busy = depot_pushes; busy < DRAIN_THREADS; busy++) {
        round->users++;
        round->users -= pthread_create(&(pthread_t){0}, NULL, walk_and_tell, round) != 0;
    }
    for (uint64_t end = monotonic_ms() + DRAIN_ROUND_MS; round->users > 1 && monotonic_ms() < end;)
        sleep_ms(VISIT_POLL_MS);
    round->next = round->names.count;
    /* By then, each that is left has its turn back. */
    if (round->users > 1)
        sleep_ms(VISIT_GRACE_MS);
    is_empty &= !error.message && round->done == round->names.count;
    leave(round);
    return is_empty;
}

void round_drain(const struct server *server, uint64_t patient_until_ms)
{
    while (monotonic_ms() < patient_until_ms && !drain_once(server, false))
        sleep_ms(DRAIN_RETRY_MS);
    self.is_closed = true;
    while (!drain_once(server, true))
        sleep_ms(DRAIN_RETRY_MS);
}
