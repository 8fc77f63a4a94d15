/* What a process that works for someone else withholds from registries, and from whoever they name.
 */
#pragma once

#include <sys/socket.h>

#include "bundle/registry/url.h"

struct restriction {
    bool anonymous; /* no stored login and no client certificate; DOCKER_AUTH_CONFIG still counts */
    bool (*is_public)(const struct sockaddr *address); /* if set, no other address is reached */
};

/* For the whole process, before its first request. */
void restriction_set(struct restriction restriction);
const struct restriction *restriction_get(void);

/* Fails if the URL's host has an address that is not public. One with none is left to a proxy. */
bool restriction_check(const struct url *url, struct error *error);
