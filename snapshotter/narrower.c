#include "snapshotter/narrower.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/settings/network_rule.h"
#include "network/policy/policy.h"

static void list_rules(const struct network_setting *setting, struct list *rules)
{
    if (setting->mode == NETWORK_INTERNET)
        list_add(rules, "internet");
    if (setting->mode != NETWORK_NONE)
        list_extend(rules, &setting->allow);
}

static bool covers_hosts(const struct network_rule *wide, const struct network_rule *rule)
{
    if (wide->kind == RULE_RANGE)
        return rule->kind == RULE_RANGE && rule->mask >= wide->mask &&
               (rule->address & wide->mask) == wide->address;
    if (wide->kind == RULE_WILDCARD)
        return text_ends_with(rule->name, wide->name);
    return wide->kind == RULE_INTERNET || text_equal(rule->name, wide->name);
}

/* Adds the hosts of `text`, at the ports that both rules allow. */
static void add_shared(const char *text, const struct network_rule *rule,
                       const struct network_rule *wide, struct list *allow)
{
    unsigned first = (unsigned)larger(rule->first_port, wide->first_port);
    unsigned last = (unsigned)smaller(rule->last_port, wide->last_port);
    int host = (int)strcspn(text, ":");
    auto_free char *shared = first == 0      ? text_copy(text)
                             : first == last ? text_format("%.*s:%u", host, text, first)
                                             : text_format("%.*s:%u-%u", host, text, first, last);
    if (first <= last && !list_contains(allow, shared))
        list_add(allow, shared);
}

/* Adds the rules of `from` that lie within those of `bound`, and the denials of `bound`. */
static bool add_within(const struct network_setting *from, const struct network_setting *bound,
                       struct network_setting *both, struct error *error)
{
    auto_list struct list rules = {0};
    auto_list struct list bounds = {0};
    list_rules(from, &rules);
    list_rules(bound, &bounds);
    /* A plain denial holds only for `internet`, which a rule of the other side may now replace. */
    bool replaces_internet = false;
    for (size_t i = 0; i < rules.count * bounds.count; i++) {
        const char *text = rules.items[i / bounds.count];
        struct network_rule rule;
        struct network_rule wide;
        if (!network_rule_parse(text, &rule, error) ||
            !network_rule_parse(bounds.items[i % bounds.count], &wide, error))
            return false;
        if (covers_hosts(&wide, &rule))
            add_shared(text, &rule, &wide, &both->allow);
        replaces_internet |= wide.kind == RULE_INTERNET && rule.kind != RULE_INTERNET;
    }
    for (size_t i = 0; i < bound->deny.count; i++) {
        const char *denial = bound->deny.items[i];
        bool harden = replaces_internet && !text_starts_with(denial, FIRM_DENIAL);
        auto_free char *text = text_format("%s%s", harden ? FIRM_DENIAL : "", denial);
        if (!list_contains(&both->deny, text))
            list_add(&both->deny, text);
    }
    return true;
}

bool network_narrower(const struct network_setting *one, const struct network_setting *other,
                      struct network_setting *both, struct error *error)
{
    if (!add_within(one, other, both, error) || !add_within(other, one, both, error))
        return false;
    if (both->allow.count == 0) {
        network_setting_clear(both);
    } else if (both->allow.count == 1 && text_equal(both->allow.items[0], "internet")) {
        both->mode = NETWORK_INTERNET;
        list_clear(&both->allow);
    } else {
        both->mode = NETWORK_ALLOW;
    }
    return true;
}
