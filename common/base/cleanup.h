/* Cleanup attributes, so that functions can return early. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `release_pointer` for use in CLEANUP(), given a `release` that takes a `type *`. */
#define DEFINE_POINTER_CLEANUP(type, release)                                                      \
    static inline void release##_pointer(__typeof__(type) **pointer)                               \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes a descriptor unless it is -1, sets it to -1, and keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

#define auto_free CLEANUP(free_pointer)
#define auto_close CLEANUP(close_fd)

/* These move a value out of a variable that would otherwise release it. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define take_pointer(variable)                                                                     \
    ({                                                                                             \
        __typeof__(variable) taken = (variable);                                                   \
        (variable) = NULL;                                                                         \
        taken;                                                                                     \
    })
