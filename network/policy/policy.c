#include "network/policy/policy.h"

#include "common/base/text.h"
#include "common/settings/network_rule.h"

struct entry {
    struct network_rule rule;
    bool trusted;
    bool is_service; /* of the host: a proxy is there to be asked for other sites */
};

struct denial {
    struct network_rule rule;
    bool is_firm;
};

enum denied {
    NOT_DENIED,
    DENIED_TO_INTERNET,
    DENIED_TO_ALL,
};

struct learned {
    uint32_t address;
    uint32_t entry;
};

/* What the guest was told, which the next policy may want to know. */
struct answer {
    char *name;
    struct target target;
};

struct policy {
    struct entry *entries;
    size_t entry_count;
    struct denial *denials;
    size_t denial_count;
    struct answer *answers;
    size_t answer_count;
    size_t oldest_answer;
    struct learned *learned;
    size_t learned_count;
    size_t oldest;
};

static bool add_rule(struct policy *policy, const char *text, bool trusted, struct error *error)
{
    struct entry entry = {.trusted = trusted};
    if (!network_rule_parse(text, &entry.rule, error))
        return false;
    *ARRAY_APPEND(policy->entries, policy->entry_count) = entry;
    return true;
}

static bool add_denial(struct policy *policy, const char *text, struct error *error)
{
    struct denial *denial = ARRAY_APPEND(policy->denials, policy->denial_count);
    const char *firm = text_after(text, FIRM_DENIAL);
    denial->is_firm = firm;
    /* A guest can reach a name's addresses without ever asking for the name. */
    return network_rule_parse(firm ?: text, &denial->rule, error) &&
           (denial->rule.kind == RULE_RANGE ||
            fail_as(error, ERROR_USAGE, "only addresses and ranges can be denied, not '%s'", text));
}

bool policy_new(const struct network_setting *setting, bool trusted, const struct list *services,
                struct policy **policy, struct error *error)
{
    if (setting->allow.count + setting->deny.count > NETWORK_RULES_MAX)
        return fail_as(error, ERROR_USAGE, "the network has more than %d rules", NETWORK_RULES_MAX);
    auto_policy struct policy *made = allocate(sizeof *made);
    if (setting->mode == NETWORK_INTERNET && !add_rule(made, "internet", trusted, error))
        return false;
    for (size_t i = 0; setting->mode == NETWORK_ALLOW && i < setting->allow.count; i++) {
        if (!add_rule(made, setting->allow.items[i], trusted, error))
            return false;
    }
    for (size_t i = 0; i < setting->deny.count; i++) {
        if (!add_denial(made, setting->deny.items[i], error))
            return false;
    }
    for (size_t i = 0; services && i < services->count; i++) {
        /* A mirror with an IPv6 address is out of reach, but must not stop steps that need none. */
        auto_error struct error ignored = {0};
        if (add_rule(made, services->items[i], true, &ignored))
            made->entries[made->entry_count - 1].is_service = true;
    }
    *policy = take_pointer(made);
    return true;
}

void policy_free(struct policy *policy)
{
    for (size_t i = 0; i < policy->answer_count; i++)
        free(policy->answers[i].name);
    free(policy->answers);
    free(policy->entries);
    free(policy->denials);
    free(policy->learned);
    free(policy);
}

bool policy_is_off(const struct policy *policy)
{
    return policy->entry_count == 0;
}

bool policy_has_internet(const struct policy *policy)
{
    for (size_t i = 0; i < policy->entry_count; i++) {
        if (policy->entries[i].rule.kind == RULE_INTERNET)
            return true;
    }
    return false;
}

void policy_list_names(const struct policy *policy, struct list *names)
{
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct network_rule *rule = &policy->entries[i].rule;
        if (rule->kind == RULE_NAME && !list_contains(names, rule->name))
            list_add(names, rule->name);
    }
}

static bool covers_address(const struct network_rule *rule, uint32_t address)
{
    return rule->kind == RULE_INTERNET ||
           (rule->kind == RULE_RANGE && (address & rule->mask) == rule->address);
}

/*
 * Whether a rule that covers a closed address was surely meant to. Whoever owns a name can point it
 * anywhere, and 0.0.0.0/0 is only another way to say "the internet".
 */
static bool names_closely(const struct network_rule *rule, enum address_kind kind)
{
    if (rule->kind == RULE_NAME)
        return kind == ADDRESS_PRIVATE || (kind != ADDRESS_LINK_LOCAL && rule->first_port != 0);
    if (rule->kind != RULE_RANGE)
        return false;
    /* One such address lies inside a private block. */
    if (kind == ADDRESS_LINK_LOCAL)
        return range_is_link_local(rule->address, rule->mask);
    return kind == ADDRESS_HOST ? rule->mask == UINT32_MAX
                                : range_is_closed(rule->address, rule->mask);
}

static enum denied find_denial(const struct policy *policy, uint32_t address, uint16_t port)
{
    enum denied denied = NOT_DENIED;
    for (size_t i = 0; i < policy->denial_count; i++) {
        const struct denial *denial = &policy->denials[i];
        if (covers_address(&denial->rule, address) && network_rule_covers_port(&denial->rule, port))
            denied = larger(denied, denial->is_firm ? DENIED_TO_ALL : DENIED_TO_INTERNET);
    }
    return denied;
}

/* What an entry says of a target that it covers. */
static enum verdict entry_verdict(const struct entry *entry, struct target target,
                                  enum denied denied)
{
    if (denied == DENIED_TO_ALL)
        return VERDICT_DENIED;
    if (target.kind == ADDRESS_PUBLIC)
        return denied && entry->rule.kind == RULE_INTERNET ? VERDICT_DENIED : VERDICT_ALLOWED;
    if (target.kind == ADDRESS_RESERVED)
        return VERDICT_RESERVED;
    if (!names_closely(&entry->rule, target.kind))
        return VERDICT_CLOSED;
    return entry->trusted ? VERDICT_ALLOWED : VERDICT_UNTRUSTED;
}

static enum verdict default_verdict(const struct policy *policy)
{
    return policy_is_off(policy) ? VERDICT_OFF : VERDICT_UNLISTED;
}

enum verdict policy_judge_name(const struct policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct network_rule *rule = &policy->entries[i].rule;
        if (rule->kind == RULE_INTERNET || network_rule_covers_name(rule, name))
            return VERDICT_ALLOWED;
    }
    return default_verdict(policy);
}

static void remember(struct policy *policy, struct learned learned)
{
    for (size_t i = 0; i < policy->learned_count; i++) {
        if (policy->learned[i].address == learned.address &&
            policy->learned[i].entry == learned.entry)
            return;
    }
    if (policy->learned_count < LEARNED_ADDRESSES_MAX)
        *ARRAY_APPEND(policy->learned, policy->learned_count) = learned;
    else
        policy->learned[policy->oldest++ % LEARNED_ADDRESSES_MAX] = learned;
}

static void remember_answer(struct policy *policy, const char *name, struct target target)
{
    for (size_t i = 0; i < policy->answer_count; i++) {
        if (policy->answers[i].target.address == target.address &&
            text_equal(policy->answers[i].name, name))
            return;
    }
    struct answer *place = policy->answer_count < LEARNED_ADDRESSES_MAX
                               ? ARRAY_APPEND(policy->answers, policy->answer_count)
                               : &policy->answers[policy->oldest_answer++ % LEARNED_ADDRESSES_MAX];
    free(place->name);
    *place = (struct answer){text_copy(name), target};
}

enum verdict policy_learn(struct policy *policy, const char *name, struct target target)
{
    enum denied denied = find_denial(policy, target.address, 0);
    enum verdict verdict = default_verdict(policy);
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct entry *entry = &policy->entries[i];
        bool by_name = network_rule_covers_name(&entry->rule, name);
        if (by_name || covers_address(&entry->rule, target.address))
            verdict = larger(verdict, entry_verdict(entry, target, denied));
        if (by_name && entry_verdict(entry, target, denied) == VERDICT_ALLOWED)
            remember(policy, (struct learned){target.address, (uint32_t)i});
    }
    if (verdict == VERDICT_ALLOWED)
        remember_answer(policy, name, target);
    return verdict;
}

void policy_inherit(struct policy *policy, const struct policy *earlier)
{
    for (size_t i = 0; i < earlier->answer_count; i++) {
        const struct answer *answer =
            &earlier->answers[(earlier->oldest_answer + i) % earlier->answer_count];
        policy_learn(policy, answer->name, answer->target);
    }
}

/* Of names that led to the target, only those that cover `site` count, unless `by_any_name`. */
static enum verdict judge(const struct policy *policy, struct target target, uint16_t port,
                          bool by_any_name, const char *site)
{
    enum denied denied = find_denial(policy, target.address, port);
    enum verdict verdict = default_verdict(policy);
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct entry *entry = &policy->entries[i];
        if (covers_address(&entry->rule, target.address) &&
            network_rule_covers_port(&entry->rule, port))
            verdict = larger(verdict, entry_verdict(entry, target, denied));
    }
    for (size_t i = 0; verdict != VERDICT_ALLOWED && i < policy->learned_count; i++) {
        const struct entry *entry = &policy->entries[policy->learned[i].entry];
        if (policy->learned[i].address == target.address &&
            network_rule_covers_port(&entry->rule, port) &&
            (by_any_name || entry->is_service ||
             (site && network_rule_covers_name(&entry->rule, site))))
            verdict = larger(verdict, entry_verdict(entry, target, denied));
    }
    return verdict;
}

enum verdict policy_judge(const struct policy *policy, struct target target, uint16_t port)
{
    return judge(policy, target, port, true, NULL);
}

bool policy_allows_site(const struct policy *policy, struct target target, uint16_t port,
                        const char *name)
{
    return judge(policy, target, port, false, name) == VERDICT_ALLOWED;
}

const char *verdict_reason(enum verdict verdict)
{
    static const char *const reasons[] = {
        [VERDICT_OFF] = "the network is off",
        [VERDICT_UNLISTED] = "not in the allow list",
        [VERDICT_DENIED] = "in the deny list",
        [VERDICT_CLOSED] = "the host and private addresses are closed unless named",
        [VERDICT_UNTRUSTED] = "a bundle cannot open the host or private addresses; --network can",
        [VERDICT_RESERVED] = "a reserved address",
        [VERDICT_ALLOWED] = "allowed",
    };
    return reasons[verdict];
}
