/* Asks the host's routing table which addresses are its own, as they change while sandboxes run. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

struct routes {
    int socket;
    struct known_route {
        uint32_t address;
        bool is_own;
        uint64_t until_ms;
    } known[32];
};

bool routes_open(struct routes *routes, struct error *error);
/* Its networks' broadcast addresses count too, and so does any address when in doubt. */
bool routes_is_own(struct routes *routes, uint32_t address);
