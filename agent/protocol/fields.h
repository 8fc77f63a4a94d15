/*
 * The structure inside a frame: a run of fields, each a tag (1 byte), a size (4) and a value.
 * Numbers take 8 bytes, text ends with a NUL, and a list is a tag that repeats.
 * Reading never fails: a field that is missing, cut short or of the wrong form is absent.
 */
#pragma once

#include "agent/protocol/protocol.h"
#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/reader.h"

void fields_add_bytes(struct buffer *fields, int tag, const void *data, size_t size);
void fields_add_number(struct buffer *fields, int tag, uint64_t number);
/* NULL adds nothing. */
void fields_add_text(struct buffer *fields, int tag, const char *text);
void fields_add_list(struct buffer *fields, int tag, const struct list *list);
void fields_add_error(struct buffer *fields, const struct error *error);

static inline struct reader fields_of(const struct buffer *buffer)
{
    return reader_of(buffer->data, buffer->size);
}

/* Gives the next value with this tag and moves `fields` past it. */
bool fields_next(struct reader *fields, int tag, struct reader *value);
uint64_t field_number(struct reader fields, int tag, uint64_t otherwise);
/* Borrowed from the frame; NULL if absent. */
const char *field_text(struct reader fields, int tag);
void field_list(struct reader fields, int tag, struct list *list);
/* False, with the error filled in, if the fields hold one. */
bool fields_hold_no_error(struct reader fields, struct error *error);
