/*
 * A connection that goes on in another protocol. It outlives its request, on a thread of its own,
 * because under TLS the connection's thread does the encrypting.
 */
#pragma once

#include "server/http/request.h"

struct upgrade_protocol {
    /* While the request still exists. `early` came right behind it. Gives the others' context. */
    void *(*begin)(void *context, const char *early, size_t size);
    /* Returns when the connection is over, or `stopping` can be read. It closes neither. */
    void (*serve)(void *context, int socket, int stopping);
    void (*end)(void *context);
};

/* A 101, to which the caller adds the Upgrade header. Nothing is called unless that was sent. */
void reply_upgrade(struct request *request, const struct upgrade_protocol *protocol, void *context);

/* They count against the limit of requests at once. */
uint64_t upgrades_under_way(void);
/* Ends them all, and any that come later. libmicrohttpd cannot be stopped before. */
void upgrades_stop(void);
