#include "common/base/buffer.h"

#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define FIRST_CAPACITY 256

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size <= size) {
        buffer->capacity =
            larger(larger(buffer->capacity * 2, FIRST_CAPACITY), buffer->size + size + 1);
        buffer->data = reallocate_array(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

void buffer_commit(struct buffer *buffer, size_t size)
{
    assert(size < buffer->capacity - buffer->size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    memcpy(buffer_reserve(buffer, size), data, size);
    buffer_commit(buffer, size);
}

void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_add_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = text_vformat(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
}

void buffer_add_number(struct buffer *buffer, uint64_t value, size_t width)
{
    char *bytes = buffer_reserve(buffer, width);
    for (size_t i = 0; i < width; i++, value >>= 8)
        bytes[i] = (char)value;
    buffer_commit(buffer, width);
}

void buffer_add_big_endian(struct buffer *buffer, uint64_t value, size_t width)
{
    buffer_add_number(buffer, __builtin_bswap64(value) >> (64 - 8 * width), width);
}

void buffer_add_tail(struct buffer *buffer, const void *data, size_t size, size_t limit)
{
    buffer_add(buffer, data, size);
    /* Dropping a quarter at a time keeps the cost per byte constant. */
    if (buffer->size > limit)
        buffer_drop(buffer, buffer->size - (limit - limit / 4));
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    assert(size <= buffer->size);
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

const char *buffer_last_lines(const struct buffer *buffer, size_t lines)
{
    const char *text = buffer_text(buffer);
    for (size_t start = buffer->size; start > 1; start--) {
        if (text[start - 2] == '\n' && --lines == 0)
            return text + start - 1;
    }
    return text;
}

char *buffer_take_text(struct buffer *buffer)
{
    char *text = buffer->data ? buffer->data : allocate(1);
    *buffer = (struct buffer){0};
    return text;
}

void buffer_clear(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
