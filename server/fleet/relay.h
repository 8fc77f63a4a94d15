/* What a gateway and a worker tell each other beside a client's request and its reply. */
#pragma once

#include <errno.h>
#include <strings.h>

#include "server/status.h"

/* A client's own headers that begin so reach no worker, and none reaches a guest. */
#define RELAY_PREFIX "Hardtack-Relay-"

static inline bool header_is_relays(const char *name)
{
    return strncasecmp(name, RELAY_PREFIX, sizeof RELAY_PREFIX - 1) == 0;
}

/* In a request: whom it is for. Another that has come to have that address answers 421. */
#define RELAY_WORKER RELAY_PREFIX "Worker"
#define STATUS_MISDIRECTED 421

/* In a request. The others count only if the first has the fleet's token. */
#define RELAY_TOKEN RELAY_PREFIX "Token"
#define RELAY_CLIENT RELAY_PREFIX "Client"
#define RELAY_TEAM                                                                                 \
    RELAY_PREFIX "Team"                /* a slash and the sandbox's team, if the gateway knows it  \
                                        */
#define RELAY_LOST RELAY_PREFIX "Lost" /* the sandbox's worker, which the gateway cannot reach */
/* With a Connect of a command, whose body is then no matter. See http/connect.h. */
#define RELAY_BOOKMARK RELAY_PREFIX "Bookmark"

/* In a reply, with the token: nothing was done, and another worker, or a later try, may do it. */
#define RELAY_ELSEWHERE RELAY_PREFIX "Elsewhere"

/* The failures that become such a reply have this code. */
#define fail_elsewhere(error, text)                                                                \
    (error_set_status(error, 503, text), (error)->code = EREMOTE, false)
