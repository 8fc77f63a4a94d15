/* The descriptors of one round of poll(), gathered from several modules. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "common/base/memory.h"

struct waits {
    struct pollfd *fds;
    size_t count;
    size_t capacity;
};

/* Gives the descriptor's place. With no events it is not watched at all. */
static inline size_t waits_add(struct waits *waits, int fd, int events)
{
    if (waits->count == waits->capacity) {
        waits->capacity = larger(2 * waits->capacity, 16);
        waits->fds = reallocate_array(waits->fds, waits->capacity, sizeof *waits->fds);
    }
    waits->fds[waits->count] = (struct pollfd){.fd = events ? fd : -1, .events = (short)events};
    return waits->count++;
}

/* What modules call with each frame that they receive. */
typedef void frame_receiver(void *context, const void *frame, size_t size);
