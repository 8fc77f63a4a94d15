/* What a guest may reach. This module only decides: it makes no system call. */
#pragma once

#include "common/base/cleanup.h"
#include "common/settings/settings.h"
#include "network/policy/address.h"

/* Addresses remembered from DNS answers. Beyond that, the oldest must be looked up again. */
#define LEARNED_ADDRESSES_MAX 4096

/* A denial narrows only `internet`, unless this stands before it: then it narrows every rule. */
#define FIRM_DENIAL "!"

/* Where several rules disagree, the last of these counts. */
enum verdict {
    VERDICT_OFF,
    VERDICT_UNLISTED,
    VERDICT_DENIED,
    VERDICT_CLOSED,    /* a rule covers the address, but does not name it closely enough */
    VERDICT_UNTRUSTED, /* a rule names it, but came from a bundle */
    VERDICT_RESERVED,
    VERDICT_ALLOWED,
};

struct target {
    uint32_t address;
    enum address_kind kind;
};

struct policy;

/* The arguments are those of a network_plan. */
bool policy_new(const struct network_setting *setting, bool trusted, const struct list *services,
                struct policy **policy, struct error *error);
void policy_free(struct policy *policy);
DEFINE_POINTER_CLEANUP(struct policy, policy_free)
#define auto_policy CLEANUP(policy_free_pointer)

bool policy_is_off(const struct policy *policy);
bool policy_has_internet(const struct policy *policy);
/* Adds the names that rules spell out in full. */
void policy_list_names(const struct policy *policy, struct list *names);

/* Whether the host's resolver may be asked. Names are in lower case, with no final dot. */
enum verdict policy_judge_name(const struct policy *policy, const char *name);
/* Whether the guest may be told that `name` has this address. If so, it may then connect. */
enum verdict policy_learn(struct policy *policy, const char *name, struct target target);
/* Learns again what an earlier policy let the guest be told, as far as this one allows it. */
void policy_inherit(struct policy *policy, const struct policy *earlier);
/* A ping has port 0, which only rules without a port allow. */
enum verdict policy_judge(const struct policy *policy, struct target target, uint16_t port);
/*
 * Whether a connection that policy_judge() allows may ask for the site `name`. With NULL, whether
 * it may ask for any: that takes a rule that allows the address itself, and not just a name of it.
 */
bool policy_allows_site(const struct policy *policy, struct target target, uint16_t port,
                        const char *name);

/* The reason for a refusal, for the log. */
const char *verdict_reason(enum verdict verdict);
