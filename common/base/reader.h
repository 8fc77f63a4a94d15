/*
 * The bounds-checked reader that binary input passes through. Reading past the end gives zeros and
 * sets `failed`, which stays set, so a parser reads a whole record and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct reader {
    const unsigned char *next;
    size_t left;
    bool failed;
};

static inline struct reader reader_of(const void *data, size_t size)
{
    return (struct reader){.next = data, .left = size};
}

/* The next `size` bytes, or NULL. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
    if (reader->failed || size > reader->left) {
        reader->failed = true;
        reader->left = 0;
        return NULL;
    }
    const void *bytes = reader->next;
    if (size > 0)
        reader->next += size;
    reader->left -= size;
    return bytes;
}

/* A number of `width` bytes, least significant first. */
static inline uint64_t reader_number(struct reader *reader, size_t width)
{
    const unsigned char *bytes = reader_bytes(reader, width);
    uint64_t value = 0;
    for (size_t i = width; bytes && i > 0; i--)
        value = value << 8 | bytes[i - 1];
    return value;
}

static inline uint64_t reader_big_endian(struct reader *reader, size_t width)
{
    const unsigned char *bytes = reader_bytes(reader, width);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}
