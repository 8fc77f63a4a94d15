/*
 * Carries connections from listeners on a build step's loopback to the same address and port on
 * the host's, for mirrors and proxies that run there.
 */
#pragma once

#include <stddef.h>

#define RELAY_LISTENERS_MAX 32

struct relay {
    int listeners[RELAY_LISTENERS_MAX];
    size_t listener_count;
    struct relayed *connections;
    size_t connection_count;
};

void relay_prepare(struct relay *relay);
void relay_serve(struct relay *relay);
