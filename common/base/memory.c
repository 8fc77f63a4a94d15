#include "common/base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("hardtack: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t size)
{
    return allocate_array(1, size);
}

void *allocate_array(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate_array(void *array, size_t count, size_t size)
{
    return checked(reallocarray(array, count ? count : 1, size ? size : 1));
}

void *array_make_room(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((count & (count - 1)) == 0)
        array = reallocate_array(array, count ? count * 2 : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

bool memory_is_zero(const void *data, size_t size)
{
    const char *bytes = data;
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}
