#include "bundle/registry/restriction.h"

#include <netdb.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/loopback.h"
#include "common/base/text.h"

static struct restriction current;

void restriction_set(struct restriction restriction)
{
    current = restriction;
}

const struct restriction *restriction_get(void)
{
    return &current;
}

static bool has_closed_address(const char *host)
{
    const char *start = host + (host[0] == '[');
    auto_free char *name = text_copy_span(start, strcspn(start, "]"));
    struct addrinfo *found = NULL;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return false;
    bool closed = false;
    for (const struct addrinfo *next = found; next; next = next->ai_next)
        closed |= !current.is_public(next->ai_addr);
    freeaddrinfo(found);
    return closed;
}

bool restriction_check(const struct url *url, struct error *error)
{
    if (!current.is_public || !(host_is_loopback(url->host) || has_closed_address(url->host)))
        return true;
    return fail(error, "%s is not a public address, and this build may pull from no other",
                url->host);
}
