#pragma once

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* At most 256 bytes, which the kernel always gives whole. Nothing is safe to go on with if not. */
static inline void random_fill(void *data, size_t size)
{
    if (TEMP_FAILURE_RETRY(getrandom(data, size, 0)) != (ssize_t)size)
        abort();
}
