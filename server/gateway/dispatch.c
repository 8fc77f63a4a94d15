#include "server/gateway/dispatch.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "server/access.h"
#include "server/fleet/relay.h"
#include "server/front/routes.h"
#include "server/gateway/directory.h"
#include "server/proxy/headers.h"
#include "server/templates/names.h"

/* For a sandbox to be paused, pushed and given to another worker. */
#define MOVE_MS 120000
#define PAUSE_FIRST_MS 5
#define PAUSE_MAX_MS 200

struct search {
    struct request *request;
    struct detour detour;
    const char *id; /* of the sandbox, or NULL */
    struct wish wish;
    struct template_name template;
    struct list unreachable;
    struct list shunned; /* those, and the ones that have no room */

    struct object sandbox;
    struct object worker; /* with no document, there is none for now */
    bool is_lost;
    struct uplink refusal; /* the last */
};

static void search_clear(struct search *search)
{
    template_name_clear(&search->template);
    list_clear(&search->unreachable);
    list_clear(&search->shunned);
    object_clear(&search->sandbox);
    object_clear(&search->worker);
    uplink_close(&search->refusal);
}

static void read_wish(struct search *search)
{
    struct request *request = search->request;
    const struct route *route = NULL;
    auto_error struct error for_the_worker = {0};
    search->wish = (struct wish){&search->shunned, .team = team_label(request->server)};
    search->id = search->detour.sandbox ?: request->sandbox_id;
    if (search->id || !route_find(api_routes, request->method, request->path, &route,
                                  &request->parameters, &for_the_worker))
        return;
    enum subject subject = route_subject(route);
    search->id = subject == SUBJECT_SANDBOX ? request->parameters.items[0] : NULL;
    /* A build's requests must meet, and a listing needs every template at hand. */
    search->wish.wants_oldest = subject == SUBJECT_BUILD || subject == SUBJECT_TEMPLATES;
    const char *key = request_header(request, "Idempotency-Key");
    search->wish.sticky = key && *key ? key : NULL;
    if (subject != SUBJECT_NEW_SANDBOX)
        return;
    json_auto_t *body = json_loads(buffer_text(&request->body), 0, NULL);
    const char *name = json_string_value(json_object_get(body, "templateID"));
    if (name && template_name_parse(name, &search->template, &for_the_worker))
        search->wish.template = search->template.name;
}

/* One that is not held goes on where it was, if it can, as that worker still has it. */
static bool choose_for_paused(struct search *search, struct error *error)
{
    struct holding holding = holding_of(&search->sandbox);
    bool is_shunned = list_contains(&search->shunned, holding.worker);
    if (worker_is_ready(&search->worker) && !is_shunned)
        return true;
    struct wish wish = wish_for(&holding);
    wish.shunned = &search->shunned;
    directory_choose(wish, &search->worker);
    if (!fleet_sandboxes.is_fresh || !search->worker.document) {
        /* Any worker can tell that the API is away, or refuse a stranger. */
        if (search->refusal.reply.status != 429)
            directory_choose(search->wish, &search->worker);
        return true;
    }
    if (directory_reassign(&search->sandbox, &search->worker, error))
        return true;
    object_clear(&search->worker);
    return error->code == ESTALE;
}

static bool choose(struct search *search, struct error *error)
{
    search->is_lost = false;
    if (search->id && is_sandbox_id(search->id)) {
        object_clear(&search->sandbox);
        search->sandbox = object_named(KIND_SANDBOX, search->id);
        view_get(&fleet_sandboxes, &search->sandbox);
    }
    struct holding holding = holding_of(&search->sandbox);
    directory_find_worker(holding.worker, &search->worker);
    if (search->sandbox.document && !holding.is_held)
        return choose_for_paused(search, error);
    if (search->worker.document && !list_contains(&search->unreachable, holding.worker)) {
        /* It has had no room to resume it, and the view has yet to hear that it let go again. */
        if (list_contains(&search->shunned, holding.worker))
            object_clear(&search->worker);
        return true;
    }
    /* Only a worker checks tokens, so another tells of the loss. */
    search->is_lost = search->sandbox.document;
    directory_choose(search->wish, &search->worker);
    return true;
}

static bool expects_body(const struct request *request)
{
    return request->route->streams_body && request_has_body(request);
}

static void add_relay_headers(const struct search *search, const char *token, struct buffer *lines)
{
    const struct request *request = search->request;
    struct holding holding = holding_of(&search->sandbox);
    auto_free char *client = request_client(request);
    buffer_add_format(lines, RELAY_TOKEN ": %s\r\n" RELAY_CLIENT ": %s\r\n", token, client);
    buffer_add_format(lines, RELAY_WORKER ": %s\r\n", search->worker.key);
    if (search->sandbox.document && header_value_is_fit(holding.team))
        buffer_add_format(lines, RELAY_TEAM ": /%s\r\n", holding.team);
    if (search->is_lost && header_value_is_fit(holding.worker))
        buffer_add_format(lines, RELAY_LOST ": %s\r\n", holding.worker);
    if (search->detour.bookmark)
        buffer_add_format(lines, RELAY_BOOKMARK ": %s\r\n", search->detour.bookmark);
    /* A signed URL does not name its sandbox. */
    if (request->sandbox_id && request->port == 0)
        buffer_add_format(lines, "E2b-Sandbox-Id: %s\r\n", request->sandbox_id);
    if (expects_body(request))
        buffer_add_text(lines, "Expect: 100-continue\r\n");
}

static bool is_asked_for_body(const struct uplink *link)
{
    return link->has_heard && link->reply.stage == REPLY_STATUS && link->reply.line.size == 0;
}

static bool ask(const struct search *search, const char *token, struct forwarded *forwarded,
                struct uplink *link, struct error *error)
{
    struct request as_sent = *search->request;
    const struct request *request = &as_sent;
    if (search->detour.bookmark)
        as_sent.target = "/process.Process/Connect";
    auto_buffer struct buffer lines = {0};
    add_relay_headers(search, token, &lines);
    buffer_clear(&forwarded->bytes);
    if (!forwarded_begin_relay(request, buffer_text(&lines), forwarded, error))
        return false;
    link->reply.is_for_head = text_equal(request->method, "HEAD");
    link->reply.may_switch = forwarded->asks_upgrade;
    if (request->body.size > 0)
        forwarded_add_body(forwarded, request->body.data, request->body.size);
    if (!expects_body(request))
        forwarded_add_body(forwarded, "", 0);
    bool going = uplink_send(link, forwarded->bytes.data, forwarded->bytes.size, error);
    buffer_clear(&forwarded->bytes);
    while (going && !reply_parser_has_head(&link->reply) &&
           !(expects_body(request) && is_asked_for_body(link)))
        going = uplink_receive(link, error);
    return going;
}

static void pass_over(struct search *search)
{
    list_add(&search->unreachable, search->worker.key);
    list_add(&search->shunned, search->worker.key);
}

static bool give_up(struct search *search, struct uplink *link, struct error *error)
{
    if (search->refusal.socket < 0 && search->is_lost)
        return fail_status(error, 502, "no worker answers, not even the sandbox's own");
    if (search->refusal.socket < 0)
        return fail_status(error, 503, "the fleet has no worker that answers");
    *link = search->refusal;
    search->refusal = (struct uplink)UPLINK_INIT;
    return true;
}

bool dispatch(struct request *request, struct detour detour, struct forwarded *forwarded,
              struct uplink *link, struct error *error)
{
    CLEANUP(search_clear) struct search search = {request, detour, .refusal = UPLINK_INIT};
    struct token token = access_token(server_whole(request->server), TOKEN_RELAY, "");
    uint64_t deadline_ms = monotonic_ms() + MOVE_MS;
    read_wish(&search);
    for (uint64_t pause_ms = PAUSE_FIRST_MS;;) {
        if (!choose(&search, error))
            return false;
        bool was_outdated = error->code == ESTALE;
        struct holding holding = holding_of(&search.sandbox);
        error_clear(error);
        if (!search.worker.document) {
            bool may_pass = was_outdated || (holding.is_held && !search.is_lost) ||
                            (holding.is_moving && search.refusal.reply.status != 429);
            if (!may_pass)
                return give_up(&search, link, error);
        } else if (!uplink_open(link, &search.worker, error)) {
            error_clear(error);
            pass_over(&search);
            continue;
        } else {
            if (!ask(&search, token.text, forwarded, link, error))
                return false;
            if (!secret_matches(headers_find(&link->reply.headers, RELAY_ELSEWHERE), token.text) ||
                (link->reply.status == 429 && holding.is_held))
                return true;
            if (link->reply.status == STATUS_MISDIRECTED) {
                uplink_close(link);
                pass_over(&search);
                continue;
            }
            uplink_close(&search.refusal);
            search.refusal = *link;
            *link = (struct uplink){-1, link->client};
            if (!search.id || search.refusal.reply.status == 429) {
                list_add(&search.shunned, search.worker.key);
                continue;
            }
        }
        if (monotonic_ms() > deadline_ms || request_is_abandoned(request))
            return give_up(&search, link, error);
        sleep_ms(pause_ms);
        pause_ms = smaller(2 * pause_ms, PAUSE_MAX_MS);
    }
}
