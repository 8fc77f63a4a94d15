/*
 * A file that the user names for a result. A regular file appears whole or not at all, and an
 * older one stays until then. "-" is standard output; links, pipes and devices are written through.
 */
#pragma once

#include <stdint.h>

#include "common/base/cleanup.h"
#include "common/base/error.h"

struct destination {
    const char *path; /* borrowed */
    int fd;
    bool is_new; /* an empty regular file, which can have holes */
    bool is_through;
    char *temporary; /* its name until it is whole, if it needs one */
};

bool destination_open(const char *path, struct destination *destination, struct error *error);
/* Writes a regular file of this size. A pipe or a device gets the zeros of its holes too. */
bool destination_copy(struct destination *destination, int from, uint64_t size,
                      struct error *error);
bool destination_finish(struct destination *destination, struct error *error);
/* A zeroed destination may be cleared too. */
void destination_clear(struct destination *destination);
#define auto_destination CLEANUP(destination_clear)
