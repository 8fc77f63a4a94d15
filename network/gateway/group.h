/*
 * A group is a folder with one datagram socket for each running member, named by its peer address.
 * Members send each other whole frames, so there is no connection to keep track of.
 */
#pragma once

#include <stdint.h>

#include "common/base/error.h"
#include "network/filter/filter.h"

struct group {
    int folder; /* both are -1 outside any group */
    int socket;
    struct filter *filter; /* takes what is received */
};

bool group_join(struct group *group, const char *folder, const char *name, struct error *error);

/* These need the group's folder to be the working folder. Sending is false if nobody is there. */
bool group_send(struct group *group, uint32_t address, const void *frame, size_t size);
void group_receive(struct group *group);
