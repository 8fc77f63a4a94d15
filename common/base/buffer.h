/* A growing run of bytes, always followed by a NUL. A zeroed buffer is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct buffer {
    char *data; /* NULL until something is added */
    size_t size;
    size_t capacity;
};

void buffer_add(struct buffer *buffer, const void *data, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_add_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds the low `width` bytes of a number, least significant first. */
void buffer_add_number(struct buffer *buffer, uint64_t value, size_t width);
void buffer_add_big_endian(struct buffer *buffer, uint64_t value, size_t width);
/* Adds bytes, and forgets the oldest once there are more than `limit`: for the end of a log. */
void buffer_add_tail(struct buffer *buffer, const void *data, size_t size, size_t limit);

/* Room for `size` more bytes. buffer_commit() then says how many were filled. */
char *buffer_reserve(struct buffer *buffer, size_t size) __attribute__((returns_nonnull));
void buffer_commit(struct buffer *buffer, size_t size);
/* Removes bytes from the front. */
void buffer_drop(struct buffer *buffer, size_t size);

const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));
/* The last `lines` lines of the text. */
const char *buffer_last_lines(const struct buffer *buffer, size_t lines);
/* Empties the buffer and gives its bytes to the caller. */
char *buffer_take_text(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_clear(struct buffer *buffer);

#define auto_buffer __attribute__((cleanup(buffer_clear)))
