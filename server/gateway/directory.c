#include "server/gateway/directory.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "server/fleet/presence.h"
#include "server/gateway/uplink.h"

/* A choice goes by the least cost, in which a full worker is 1. */
#define COST_OF_PULLING 0.25
/* Loads are a second old, and a burst must not all go to one worker. */
#define COST_OF_CHANCE 0.05
#define COST_OF_NO_ROOM 2
#define COST_OF_SILENCE 1e3
#define COST_OF_DRAINING 1e6
/* Until then, a worker that comes back still has its sandboxes. */
#define LOST_MS 3600000

struct view fleet_workers;
struct view fleet_sandboxes;

struct choice {
    struct wish wish;
    struct template_key keys[2]; /* the team's own, and the administrator's */
    uint64_t chance;
    struct object best;
    double cost;
};

bool worker_is_ready(const struct object *worker)
{
    return !presence_is_silent(worker) && !presence_of(worker).is_draining;
}

/* From 0 to 1, and the same for the same two. */
static double lot_of(uint64_t chance, const char *name)
{
    for (; *name; name++) {
        chance = (chance ^ (unsigned char)*name) * UINT64_C(0x9e3779b97f4a7c15);
        chance ^= chance >> 29;
    }
    return (double)chance / (double)UINT64_MAX;
}

static double cost_of(const struct choice *choice, const struct object *worker)
{
    const struct wish *wish = &choice->wish;
    struct presence presence = presence_of(worker);
    double cost =
        presence_is_silent(worker) * COST_OF_SILENCE + presence.is_draining * COST_OF_DRAINING;
    if (wish->wants_oldest)
        return cost;
    if (wish->sticky)
        return cost + lot_of(choice->chance, worker->key);
    double fullness = presence_fullness(&presence, (struct load){1, wish->memory});
    bool must_pull = wish->template && !json_object_get(presence.templates, choice->keys[0].text) &&
                     !json_object_get(presence.templates, choice->keys[1].text);
    return cost + (fullness > 1 ? COST_OF_NO_ROOM : fullness) + must_pull * COST_OF_PULLING +
           lot_of(choice->chance, worker->key) * COST_OF_CHANCE;
}

static void consider(void *context, const struct object *worker)
{
    struct choice *choice = context;
    const struct wish *wish = &choice->wish;
    if ((wish->shunned && list_contains(wish->shunned, worker->key)) ||
        (wish->must_be_ready && !worker_is_ready(worker)))
        return;
    double cost = cost_of(choice, worker);
    int age =
        strcmp(worker->created, choice->best.created) ?: strcmp(worker->key, choice->best.key);
    if (choice->best.document && (cost > choice->cost || (cost >= choice->cost && age > 0)))
        return;
    object_clear(&choice->best);
    choice->best = *worker;
    choice->cost = cost;
    json_incref(worker->document);
}

void directory_choose(struct wish wish, struct object *worker)
{
    struct choice choice = {wish};
    if (wish.sticky)
        memcpy(&choice.chance, digest_of(wish.sticky, strlen(wish.sticky)).bytes,
               sizeof choice.chance);
    else
        random_fill(&choice.chance, sizeof choice.chance);
    if (wish.template) {
        choice.keys[0] = template_key(wish.team, wish.template);
        choice.keys[1] = template_key("", wish.template);
    }
    view_each(&fleet_workers, consider, &choice);
    object_clear(worker);
    *worker = choice.best;
}

struct wish wish_for(const struct holding *holding)
{
    return (struct wish){.memory = holding->memory,
                         .team = holding->team,
                         .template =
                             json_string_value(json_object_get(holding->listed, "templateID")),
                         .must_be_ready = true};
}

bool directory_reassign(struct object *sandbox, const struct object *worker, struct error *error)
{
    /* A copy, so that what a later version has added stays. */
    json_t *document = json_deep_copy(sandbox->document);
    json_object_set_new(document, "worker", json_string(worker->key));
    return object_write(sandbox, document, error);
}

void directory_find_worker(const char *name, struct object *worker)
{
    object_clear(worker);
    *worker = object_named(KIND_WORKER, name);
    view_get(&fleet_workers, worker);
}

static bool is_lost(const struct object *worker)
{
    return worker->document && monotonic_ms() > worker->seen_ms + LOST_MS;
}

static void add_if_lost(void *names, const struct object *worker)
{
    if (is_lost(worker))
        list_add(names, worker->key);
}

/* One that cannot write its lease may still serve. It is asked outside the view's lock. */
static void find_lost(struct list *lost)
{
    auto_list struct list silent = {0};
    auto_object struct object worker = {0};
    view_each(&fleet_workers, add_if_lost, &silent);
    for (size_t i = 0; i < silent.count; i++) {
        directory_find_worker(silent.items[i], &worker);
        if (!worker_answers(worker.key, presence_of(&worker).address))
            list_add(lost, worker.key);
    }
}

struct chores {
    struct list lost; /* workers */
    struct list ids;
};

static void add_if_due(void *context, const struct object *sandbox)
{
    struct chores *chores = context;
    struct holding holding = holding_of(sandbox);
    if (holding.is_held ? holding_is_claim(&holding) || list_contains(&chores->lost, holding.worker)
                        : holding.is_moving || holding_has_expired(&holding))
        list_add(&chores->ids, sandbox->key);
}

static bool tend_sandbox(const char *id, const struct list *lost, struct error *error)
{
    auto_object struct object sandbox = object_named(KIND_SANDBOX, id);
    auto_object struct object worker = {0};
    view_get(&fleet_sandboxes, &sandbox);
    struct holding holding = holding_of(&sandbox);
    directory_find_worker(holding.worker, &worker);
    if (holding_is_claim(&holding))
        return !presence_is_silent(&worker) || object_remove(&sandbox, error);
    if (!sandbox.document || holding.is_held)
        return !is_lost(&worker) || !list_contains(lost, worker.key) ||
               object_remove(&sandbox, error);
    struct presence presence = presence_of(&worker);
    if (worker_is_ready(&worker) &&
        (!holding.is_moving || presence_fullness(&presence, (struct load){0}) <= 1))
        return true;
    bool is_full = worker_is_ready(&worker);
    directory_choose(wish_for(&holding), &worker);
    presence = presence_of(&worker);
    return !worker.document ||
           (is_full && presence_fullness(&presence, (struct load){1, holding.memory}) > 1) ||
           directory_reassign(&sandbox, &worker, error);
}

bool directory_tend(void *unused, struct error *error)
{
    (void)unused;
    struct chores chores = {0};
    auto_object struct object worker = {0};
    if (!fleet_workers.is_fresh || !fleet_sandboxes.is_fresh)
        return true;
    find_lost(&chores.lost);
    view_each(&fleet_sandboxes, add_if_due, &chores);
    /* Another gateway may have come first. */
    bool tended = true;
    for (size_t i = 0; tended && i < chores.ids.count; i++)
        tended = tend_sandbox(chores.ids.items[i], &chores.lost, error) || error->code == ESTALE;
    for (size_t i = 0; tended && i < chores.lost.count; i++) {
        directory_find_worker(chores.lost.items[i], &worker);
        tended = !is_lost(&worker) || object_remove(&worker, error) || error->code == ESTALE;
    }
    list_clear(&chores.lost);
    list_clear(&chores.ids);
    return tended;
}
