#include "agent/protocol/fields.h"

#include <errno.h>
#include <string.h>

/* The largest errno that Linux can return. */
#define ERRNO_MAX 4095

static void add_header(struct buffer *fields, int tag, size_t size)
{
    buffer_add_number(fields, (uint64_t)size << 8 | (uint8_t)tag, 5);
}

void fields_add_bytes(struct buffer *fields, int tag, const void *data, size_t size)
{
    add_header(fields, tag, size);
    buffer_add(fields, data, size);
}

void fields_add_number(struct buffer *fields, int tag, uint64_t number)
{
    add_header(fields, tag, sizeof number);
    buffer_add_number(fields, number, sizeof number);
}

void fields_add_text(struct buffer *fields, int tag, const char *text)
{
    if (text)
        fields_add_bytes(fields, tag, text, strlen(text) + 1);
}

void fields_add_list(struct buffer *fields, int tag, const struct list *list)
{
    for (size_t i = 0; list && i < list->count; i++)
        fields_add_text(fields, tag, list->items[i]);
}

/* A reply has only FIELD_ERRNO to say what kind of failure it is. */
static int errno_to_send(const struct error *error)
{
    return error->kind == ERROR_NOT_FOUND      ? ENOENT
           : error->kind == ERROR_NOT_RUNNING  ? EAGAIN
           : error->kind == ERROR_NO_SUCH_USER ? EUSERS
                                               : error->code;
}

void fields_add_error(struct buffer *fields, const struct error *error)
{
    /* A message can quote a request, which may be larger than a reply can be. */
    size_t length = strnlen(error->message, FRAME_REPLY_MAX / 2);
    add_header(fields, FIELD_ERROR, length + 1);
    buffer_add(fields, error->message, length);
    buffer_add(fields, "", 1);
    fields_add_number(fields, FIELD_ERRNO, (uint64_t)errno_to_send(error));
}

bool fields_next(struct reader *fields, int tag, struct reader *value)
{
    while (fields->left > 0) {
        uint64_t found = reader_number(fields, 1);
        uint64_t size = reader_number(fields, 4);
        const void *data = reader_bytes(fields, size);
        if (!fields->failed && found == (uint64_t)tag) {
            *value = reader_of(data, size);
            return true;
        }
    }
    return false;
}

uint64_t field_number(struct reader fields, int tag, uint64_t otherwise)
{
    struct reader value;
    if (!fields_next(&fields, tag, &value) || value.left != sizeof(uint64_t))
        return otherwise;
    return reader_number(&value, sizeof(uint64_t));
}

static const char *as_text(struct reader value)
{
    return value.left > 0 && value.next[value.left - 1] == '\0' ? (const char *)value.next : NULL;
}

const char *field_text(struct reader fields, int tag)
{
    struct reader value;
    return fields_next(&fields, tag, &value) ? as_text(value) : NULL;
}

void field_list(struct reader fields, int tag, struct list *list)
{
    for (struct reader value; fields_next(&fields, tag, &value);) {
        if (as_text(value))
            list_add(list, as_text(value));
    }
}

bool fields_hold_no_error(struct reader fields, struct error *error)
{
    const char *message = field_text(fields, FIELD_ERROR);
    if (!message)
        return true;
    int code = (int)smaller(field_number(fields, FIELD_ERRNO, 0), ERRNO_MAX);
    if (code == EAGAIN || code == EUSERS)
        return fail_as(error, code == EAGAIN ? ERROR_NOT_RUNNING : ERROR_NO_SUCH_USER, "%s",
                       message);
    error_set(error, ERROR_FAILURE, "%s", message);
    error->code = code;
    return false;
}
