#include "server/worker/requests.h"

#include "common/base/text.h"
#include "server/access.h"
#include "server/api/sandboxes/handlers.h"
#include "server/api/templates/handlers.h"
#include "server/api/volumes/handlers.h"
#include "server/fleet/relay.h"
#include "server/front/auditing.h"
#include "server/front/gate.h"
#include "server/front/monitoring.h"
#include "server/front/relaying.h"
#include "server/front/routes.h"
#include "server/http/addressee.h"
#include "server/http/replay.h"
#include "server/worker/custody.h"
#include "server/worker/likeness.h"
#include "server/worker/self.h"
#include "server/worker/templates.h"
#include "server/worker/turns.h"
#include "server/worker/volumes.h"

static bool visit(struct request *request, const char *id, struct error *error)
{
    if (request->visited || !id)
        return true;
    if (!visit_begin(id))
        return fail_elsewhere(error, "the sandbox is moving to another worker");
    request->visited = text_copy(id);
    return true;
}

/* Probes and Prometheus come to each worker itself. */
static bool is_for_monitoring(const struct request *request)
{
    auto_addressee struct addressee addressee = {0};
    auto_error struct error ignored = {0};
    return (text_equal(request->path, "/health") || text_equal(request->path, "/metrics")) &&
           addressee_parse(request_header(request, "Host"),
                           request_header(request, "E2b-Sandbox-Id"), NULL, &addressee, &ignored) &&
           !addressee.id;
}

static bool admit(struct request *request, struct error *error)
{
    const char *token = request_header(request, RELAY_TOKEN);
    if (!relay_check_addressee(request, self.name, error))
        return false;
    request->is_relayed = token;
    if (!token && !is_for_monitoring(request))
        return fail_status(error, 403, "a worker serves only its fleet's gateways; use %s",
                           request->server->url);
    if (token && !secret_matches(token, access_token(request->server, TOKEN_RELAY, "").text)) {
        request->is_relayed = false;
        error_set_status(error, 503, "the gateway and the worker have different keys");
        return fail_hint(error, "give all the same $E2B_API_KEY and $" FLEET_SECRET_VARIABLE);
    }
    if (!gate_admit(request, error))
        return false;
    if (request->sandbox_id) {
        /* A drain may have paused it between the gate's look and this. */
        return visit(request, request->sandbox_id, error) &&
               (!self.is_draining ||
                (hosted_reopen(request->server, &request->hosted, error) &&
                 hosted_is_running(&request->hosted)) ||
                fail_elsewhere(error, "the worker is stopping"));
    }
    enum subject subject = route_subject(request->route);
    if (subject == SUBJECT_NEW_SANDBOX && self.is_draining)
        return fail_elsewhere(error, "the worker is stopping");
    if (subject == SUBJECT_VOLUMES)
        return fleet_volumes_check(error);
    return subject != SUBJECT_SANDBOX || visit(request, request->parameters.items[0], error);
}

static bool runs_here(const struct request *request)
{
    auto_replica struct replica copy = REPLICA_INIT;
    auto_error struct error ignored = {0};
    return replica_read(request->server, request->visited, &copy, &ignored) && replica_runs(&copy);
}

static bool end_elsewhere(struct request *request, struct error *error)
{
    request_note(request, "sandbox", json_from_text(request->visited));
    return custody_end(request->server, request->visited, request_relayed(request, RELAY_LOST),
                       error) &&
           reply_empty(request, 204);
}

/* What is done to one that runs needs no API, and a pause counts only once the registry has it. */
static bool handle_sandbox(struct request *request, struct error *error)
{
    const struct server *server = request->server;
    const char *id = request->visited;
    bool kills = request->route->handle == sandboxes_kill;
    bool pauses = request->route->handle == sandboxes_pause;
    if (kills && !runs_here(request))
        return end_elsewhere(request, error);
    if (pauses && !self.holdings.is_fresh)
        return fail_status(error, 503, "the Kubernetes API is away, so the sandbox was not paused");
    json_auto_t *likeness = NULL;
    if (!custody_fetch(server, id, request_relayed(request, RELAY_LOST),
                       likeness_serves(request->route) ? &likeness : NULL, error))
        return false;
    if (likeness)
        return likeness_answer(request, likeness, error);
    bool handled = replay_or_handle(request, error);
    if (text_equal(request->method, "GET") || !(handled || (pauses && status_of(error) == 409)))
        return handled;
    /* A copy changes nothing in its parent, and must not be made again at another worker. */
    bool copies =
        request->route->handle == sandboxes_fork || request->route->handle == snapshots_create;
    bool must_settle = !kills && !copies && !runs_here(request);
    auto_error struct error failure = {0};
    if ((!must_settle && !self.holdings.is_fresh) || custody_settle(server, id, &failure) ||
        !must_settle)
        return handled;
    error_move(error, &failure);
    error_add_context(error, "the sandbox is paused, but only its worker has it so far");
    return fail_with_status(error, 503);
}

static bool handle(struct request *request, struct error *error)
{
    enum subject subject = route_subject(request->route);
    const char *name = request->parameters.count > 0 ? request->parameters.items[0] : NULL;
    if (!request->sandbox_id && subject == SUBJECT_SANDBOX)
        return handle_sandbox(request, error);
    if (request->route->handle == volumes_delete &&
        !fleet_volume_check_unused(request->server, name, error))
        return false;
    /* What changes a template fetches no more than it must, so that a broken one can be deleted. */
    return (request->sandbox_id || subject != SUBJECT_TEMPLATES ||
            !text_equal(request->method, "GET") ||
            templates_fetch(request->server, name, true, error)) &&
           replay_or_handle(request, error);
}

static void note_answer(struct request *request)
{
    if (!relay_note_elsewhere(request))
        auditing_note(request);
}

static void note(const struct request *request, uint64_t nanoseconds)
{
    if (request->visited)
        visit_end(request->visited);
    monitoring_note(request, nanoseconds);
}

void requests_as_worker(struct daemon *daemon)
{
    daemon->admit = admit;
    daemon->handle = handle;
    daemon->note_answer = note_answer;
    daemon->note = note;
}
