/* Answers a registry's challenges, with a password or with tokens that it keeps fresh. */
#pragma once

#include <pthread.h>

#include "bundle/registry/credentials.h"
#include "bundle/registry/http.h"

struct auth {
    /* Set by the owner, who keeps the first three alive. */
    const struct url *origin;
    const char *host;       /* as credentials are filed */
    const char *repository; /* may be NULL */
    struct list scopes;     /* such as repository:NAME:pull,push */
    struct credentials credentials;
    bool has_looked; /* for credentials, which happens at the first challenge */

    pthread_mutex_t lock; /* so that many threads that are refused fetch one token */
    struct list bearer;   /* the parameters of the latest Bearer challenge */
    char *authorization;
    uint64_t stale_at_ms; /* 0 is never */
};

struct http_authority auth_authority(struct auth *auth);

/* Adds the way out to an error about a refusal, and returns false. */
bool auth_fail_hint(const struct auth *auth, struct error *error);

void auth_clear(struct auth *auth);
