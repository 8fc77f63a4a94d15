/*
 * It is the worker that admits a request, so a refusal is the same as one server's. A gateway looks
 * at keys only to keep a stranger's body out of its memory, and a team's template near.
 */
#include "server/gateway/gateway.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "server/envd/files/files.h"
#include "server/fleet/patience.h"
#include "server/front/caller.h"
#include "server/front/gate.h"
#include "server/front/relaying.h"
#include "server/front/routes.h"
#include "server/gateway/carry.h"
#include "server/gateway/directory.h"
#include "server/gateway/latest.h"
#include "server/gateway/metrics.h"
#include "server/http/addressee.h"

#define TEND_MS 250
/* For Kubernetes to send no more connections here, and then for the requests under way. */
#define LINGER_MIN_MS 2000
#define LINGER_POLL_MS 50

/* By dialect. A body that is read whole can be sent to one worker after another. */
static const struct route whole_routes[] = {
    {NULL, "relayed", gateway_carry, DIALECT_PLAIN},
    {NULL, "relayed-call", gateway_carry, DIALECT_UNARY},
    {NULL, "relayed-stream", gateway_carry, DIALECT_STREAM}};
static const struct route streaming_route = {NULL, "relayed-body", gateway_carry,
                                             .streams_body = true};
static const struct route own_routes[] = {{"GET", "/metrics", gateway_metrics},
                                          {"GET", "/sandboxes/metrics", gateway_latest_metrics}};

static struct routine tending = {"tending the fleet", directory_tend, .pause_ms = TEND_MS};
static atomic_bool is_stopping;
static uint64_t patience_ms;

static void add_pair(void *pairs, const struct object *sandbox)
{
    list_add_format(pairs, "%s=%s", sandbox->key, holding_of(sandbox).team);
}

static bool is_signed_by_team(struct request *request, const char *id, const char *team)
{
    struct scope *scope = &request->scope;
    request->server = scope->whole;
    bool is_signed = !*team && file_is_signed_for(request, id);
    request->server = &scope->server;
    for (size_t i = 0; !is_signed && i < scope->roster.count; i++) {
        if (!text_equal(scope->roster.members[i].team, team))
            continue;
        scope_choose(scope, &scope->roster.members[i]);
        is_signed = file_is_signed_for(request, id);
    }
    request->server = scope->whole;
    return is_signed;
}

/* Leaves the port 0, by which the worker is told of the id. */
static bool find_signer(struct request *request, struct error *error)
{
    auto_list struct list pairs = {0};
    if (!scope_read(&request->scope, request->server, error))
        return false;
    view_each(&fleet_sandboxes, add_pair, &pairs);
    for (size_t i = 0; !request->sandbox_id && i < pairs.count; i++) {
        char *team = pairs.items[i];
        const char *id = strsep(&team, "=");
        if (is_sandbox_id(id) && is_signed_by_team(request, id, team))
            request->sandbox_id = text_copy(id);
    }
    return true;
}

static bool admit(struct request *request, struct error *error)
{
    auto_addressee struct addressee addressee = {0};
    if (!relay_check_addressee(request, NULL, error) ||
        !addressee_parse(request_header(request, "Host"), request_header(request, "E2b-Sandbox-Id"),
                         request_header(request, "E2b-Sandbox-Port"), &addressee, error))
        return false;
    request->sandbox_id = take_pointer(addressee.id);
    request->port = addressee.port;
    request->route = &streaming_route;
    if (request->sandbox_id && request->port != ENVD_PORT)
        return true;
    if (!request->sandbox_id && text_equal(request->path, "/files"))
        return !request_query(request, "signature") || find_signer(request, error);

    const struct route *route = NULL;
    auto_error struct error for_the_worker = {0};
    bool known = false;
    if (!route_find(request->sandbox_id ? envd_routes : api_routes, request->method, request->path,
                    &route, &request->parameters, &for_the_worker) ||
        route->streams_body)
        return true;
    if (route->is_open) {
        request->route = route;
        return true;
    }
    if (!gate_identify(request, &known, &for_the_worker) || !known)
        return true;
    request->route = &whole_routes[route->dialect];
    for (size_t i = 0; i < COUNT_OF(own_routes); i++) {
        if (text_equal(route->pattern, own_routes[i].pattern))
            request->route = &own_routes[i];
    }
    return true;
}

static bool handle(struct request *request, struct error *error)
{
    return request->route->handle(request, error);
}

static void note_answer(struct request *request)
{
    relay_note_elsewhere(request);
    if (is_stopping && request->status != 101)
        reply_add_header(request, "Connection", "close");
}

bool gateway_begin(struct daemon *daemon, struct error *error)
{
    if (!fleet_patience(&patience_ms, error) || !roster_follow(error) ||
        !view_open(&fleet_workers, (struct selection){KIND_WORKER}, error) ||
        !view_open(&fleet_sandboxes, (struct selection){KIND_SANDBOX}, error))
        return false;
    routine_start(&tending);
    daemon->admit = admit;
    daemon->handle = handle;
    daemon->note_answer = note_answer;
    return true;
}

void gateway_linger(void)
{
    uint64_t deadline_ms = monotonic_ms() + patience_ms;
    is_stopping = true;
    sleep_ms(LINGER_MIN_MS);
    while (daemon_requests_under_way() > 0 && monotonic_ms() < deadline_ms)
        sleep_ms(LINGER_POLL_MS);
}

void gateway_end(void)
{
    routine_stop(&tending);
    view_close(&fleet_workers);
    view_close(&fleet_sandboxes);
    roster_unfollow();
}
