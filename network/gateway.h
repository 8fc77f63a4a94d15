/* The network's process: it jails itself, then joins the filter to the world until the link ends.
 */
#pragma once

#include "network/filter.h"
#include "network/group.h"
#include "network/link.h"
#include "network/refusals.h"
#include "network/relay.h"
#include "network/routes.h"

struct gateway {
    /* Set before the fork, so that mistakes are reported to the caller. */
    struct policy *policy;
    struct link link;
    struct refusals log;
    struct group group;
    uint32_t peer_address;
    struct relay relay;
    int control; /* see change.c; may be -1 */

    struct filter filter;
    struct stack *stack;
    int resolver;
    struct routes routes;
    uint64_t release_at_ms;
};

/* Runs in the forked child, and gives its exit status. */
int gateway_run(struct gateway *gateway, pid_t parent);

/* Starts the process, with what an earlier one had left on the link, if any. */
bool gateway_start(const struct network_plan *plan, const struct link *earlier, int control,
                   pid_t *pid, struct error *error);
/* Answers what has come on `control`. False if the process is to end. */
bool gateway_take_change(struct gateway *gateway);
