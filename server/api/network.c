/*
 * On E2B all is allowed but what denyOut names, and allowOut wins over that. Here that is the rules
 * of allowOut, and `internet` less denyOut. What was asked is kept in a label, to be shown again.
 */
#include "server/api/network.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/text.h"
#include "network/address.h"
#include "network/network.h"
#include "server/api/sandboxes.h"
#include "server/http/members.h"
#include "server/proxy/headers.h"

#define NETWORK_LABEL HOSTED_LABEL ".network"
#define ALL_TRAFFIC "0.0.0.0/0"
#define EGRESS_OPTIONS "allowOut denyOut rules"

/* A rule that transforms nothing only names a host, for the SDKs to make an allowOut of. */
static bool check_rules(json_t *network, struct error *error)
{
    json_t *hosts = NULL;
    if (!member_object(network, "rules", &hosts, error))
        return false;
    const char *host = NULL;
    json_t *rules = NULL;
    json_object_foreach(hosts, host, rules) {
        if (!json_is_array(rules))
            return fail_as(error, ERROR_USAGE, "the rules for %s must be a list", host);
        for (size_t i = 0; i < json_array_size(rules); i++) {
            if (!member_is_blank(json_array_get(rules, i)))
                return fail_unsupported(error, "network rules that transform requests");
        }
    }
    return true;
}

static bool is_ipv6(const char *text)
{
    auto_free char *address = text_copy_span(text, strcspn(text, "/"));
    return inet_pton(AF_INET6, address, &(struct in6_addr){0}) == 1;
}

static bool read_denied(json_t *network, struct list *deny, bool *internet, struct error *error)
{
    auto_list struct list given = {0};
    if (!member_list(network, "denyOut", &given, error))
        return false;
    for (size_t i = 0; i < given.count; i++) {
        struct network_rule rule;
        /* Sandboxes have none anyway. */
        if (is_ipv6(given.items[i]))
            continue;
        if (!network_rule_parse(given.items[i], &rule, error))
            return fail_context(error, "denyOut");
        if (rule.kind != RULE_RANGE)
            return fail_as(error, ERROR_USAGE, "denyOut takes addresses and ranges, not '%s'",
                           given.items[i]);
        if (rule.mask == 0 && rule.first_port == 0)
            *internet = false;
        else
            list_add(deny, given.items[i]);
    }
    return true;
}

static bool check_reach(const struct server *server, const char *text,
                        const struct network_rule *rule, struct error *error)
{
    bool is_private = rule->kind == RULE_RANGE && range_is_closed(rule->address, rule->mask);
    if (server->reach >= (is_private ? REACH_PRIVATE : REACH_INTERNET))
        return true;
    error_set(error, ERROR_FAILURE, "this server lets no sandbox reach %s", text);
    error_set_hint(error, "its operator can start it with --network %s",
                   is_private ? "private" : "internet");
    return fail_with_status(error, 403);
}

static bool read_allowed(const struct server *server, json_t *network, bool internet,
                         struct network_setting *setting, struct error *error)
{
    if (!member_list(network, "allowOut", &setting->allow, error))
        return false;
    for (size_t i = 0; i < setting->allow.count; i++) {
        const char *text = setting->allow.items[i];
        struct network_rule rule;
        if (!network_rule_parse(text, &rule, error))
            return fail_context(error, "allowOut");
        if (!check_reach(server, text, &rule, error))
            return false;
        /* As on E2B, for such a list is easily taken to be all that is allowed. */
        if (internet && rule.kind != RULE_RANGE)
            return fail_as(error, ERROR_USAGE,
                           "with a name such as %s in allowOut, denyOut must hold ALL_TRAFFIC "
                           "(" ALL_TRAFFIC ")",
                           text);
        /* allowOut wins, and the runtime's denials would narrow this one rule. */
        if (rule.kind == RULE_INTERNET)
            list_clear(&setting->deny);
    }
    return true;
}

static void copy_members(json_t *from, const char *keys, json_t *to)
{
    auto_list struct list names = {0};
    list_add_split(&names, keys, " ");
    for (size_t i = 0; i < names.count; i++) {
        json_t *value = json_object_get(from, names.items[i]);
        if (value && !json_is_null(value))
            json_object_set(to, names.items[i], value);
    }
}

static bool read_egress(const struct server *server, json_t *body, json_t *network,
                        struct record *record, struct error *error)
{
    struct network_setting *setting = &record->network;
    bool internet = true;
    if (!check_rules(network, error) ||
        !member_flag(body, "allow_internet_access", &internet, error) ||
        !read_denied(network, &setting->deny, &internet, error) ||
        !read_allowed(server, network, internet, setting, error))
        return false;
    internet &= server->reach != REACH_NONE;
    if (internet && setting->allow.count > 0)
        list_add(&setting->allow, "internet");
    setting->mode = setting->allow.count > 0 ? NETWORK_ALLOW
                    : internet               ? NETWORK_INTERNET
                                             : NETWORK_NONE;
    record->network_own = true;
    record->network_trusted = server->reach == REACH_PRIVATE;

    json_auto_t *asked = json_object();
    copy_members(body, "allow_internet_access", asked);
    copy_members(network, EGRESS_OPTIONS, asked);
    if (server->reach == REACH_NONE)
        json_object_set_new(asked, "allow_internet_access", json_false());
    auto_free char *label = json_canonical(asked);
    pairs_set(&record->labels, NETWORK_LABEL, label);
    return network_setting_check(setting, error);
}

bool network_from_request(const struct server *server, json_t *body, struct record *record,
                          struct error *error)
{
    json_t *network = NULL;
    const char *mask = "";
    if (!member_object(body, "network", &network, error) ||
        !member_text(network, "maskRequestHost", &mask, error))
        return false;
    if (!header_value_is_fit(mask) || strpbrk(mask, " \t/"))
        return fail_as(error, ERROR_USAGE, "maskRequestHost must be a host, with a port if wanted");
    return members_are_known(network, EGRESS_OPTIONS " allowPublicTraffic maskRequestHost",
                             error) &&
           read_egress(server, body, network, record, error);
}

void network_describe(const struct hosted *hosted, json_t *view)
{
    const char *label = pairs_get(&hosted->record.labels, NETWORK_LABEL);
    json_auto_t *asked = label ? json_loads(label, 0, NULL) : NULL;
    json_t *internet = json_object_get(asked, "allow_internet_access");
    json_object_set(view, "allowInternetAccess", internet ? internet : json_null());
    json_auto_t *network = json_object();
    copy_members(asked, EGRESS_OPTIONS, network);
    copy_members(hosted->details, "allowPublicTraffic maskRequestHost", network);
    if (!member_is_blank(network))
        json_object_set(view, "network", network);
}

bool network_update(struct request *request, struct error *error)
{
    json_auto_t *body = NULL;
    auto_record struct record wanted = RECORD_INIT;
    return sandboxes_open(request, &body, error) &&
           members_are_known(body, EGRESS_OPTIONS " allow_internet_access", error) &&
           read_egress(request->server, body, body, &wanted, error) &&
           lasting_set_network(&request->hosted.record, &wanted, error) &&
           reply_empty(request, 204);
}
