#include "common/files/text_file.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "common/base/text.h"

static bool starts_with(const void *data, size_t size, const char *mark, size_t length)
{
    return size >= length && memcmp(data, mark, length) == 0;
}

/* NULL for UTF-8. */
static const char *wide_encoding(const void *data, size_t size)
{
    if (starts_with(data, size, "\xff\xfe\0\0", 4) || starts_with(data, size, "\0\0\xfe\xff", 4))
        return "UTF-32";
    bool is_marked =
        starts_with(data, size, "\xff\xfe", 2) || starts_with(data, size, "\xfe\xff", 2);
    return is_marked ? "UTF-16" : NULL;
}

static bool convert(const char *encoding, const void *data, size_t size, struct buffer *text)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *input = (char *)data;
    size_t room = 2 * size;
    char *start = buffer_reserve(text, room);
    char *end = start;
    iconv(converter, &input, &size, &end, &room);
    iconv_close(converter);
    buffer_commit(text, (size_t)(end - start));
    return size == 0;
}

bool text_decode(const char *name, const void *data, size_t size, struct buffer *text,
                 struct error *error)
{
    size_t start = text->size;
    const char *encoding = wide_encoding(data, size);
    bool converted = !encoding || convert(encoding, data, size, text);
    if (!encoding)
        buffer_add(text, data, size);
    buffer_reserve(text, 1);
    buffer_commit(text, 0);

    const char *next = text->data + start;
    char *end = text->data + start;
    size_t line = 1;
    for (next = text_after(next, BYTE_ORDER_MARK) ?: next; *next; next++) {
        if (*next == '\r' && next[1] == '\n')
            continue;
        *end = *next == '\r' ? '\n' : *next;
        line += *end++ == '\n';
    }
    bool holds_nul = next < text->data + text->size;
    memset(end, 0, (size_t)(text->data + text->size - end));
    text->size = (size_t)(end - text->data);
    if (converted && !holds_nul)
        return true;
    if (holds_nul)
        error_set(error, ERROR_FAILURE,
                  "%s is not a text file: line %zu holds a NUL byte; save it as UTF-8", name, line);
    else
        error_set(error, ERROR_FAILURE,
                  "%s begins as %s, but line %zu cannot be read so; save it as UTF-8", name,
                  encoding, line);
    error->code = EILSEQ;
    return false;
}

bool text_file_read(int at, const char *path, size_t limit, struct buffer *text,
                    struct error *error)
{
    auto_buffer struct buffer bytes = {0};
    bool is_text = file_read(at, path, limit, &bytes, error) &&
                   text_decode(path, buffer_text(&bytes), bytes.size, text, error);
    /* It may have been a key. */
    if (bytes.data)
        explicit_bzero(bytes.data, bytes.size);
    return is_text;
}
