/*
 * Allocation that does not return failure. Sizes that come from outside are checked against a
 * named limit first, so running out of memory is a fault of the host, and aborts.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed memory. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void *allocate_array(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate_array(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/* Adds one zeroed element to an array that only ever grew this way, and gives its address. */
#define ARRAY_APPEND(array, count)                                                                 \
    ((array) = array_make_room((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])
void *array_make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

static inline uint64_t smaller(uint64_t first, uint64_t second)
{
    return first < second ? first : second;
}

static inline uint64_t larger(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit * unit;
}

_Bool memory_is_zero(const void *data, size_t size);
