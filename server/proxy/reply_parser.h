/*
 * Reads one HTTP/1 reply of a guest, from pieces of any size. Interim replies and trailers are
 * passed over. What it gives is fit to be sent on, and what could be read in two ways is an error.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/memory.h"

/* All that comes before a body, or between two bytes of it. Common proxies take 8 to 64 KiB. */
#define REPLY_HEAD_MAX (64 * KIB)
#define REPLY_HEADERS_MAX 256
#define REPLY_SIZE_UNKNOWN UINT64_MAX

enum reply_stage {
    REPLY_STATUS,
    REPLY_HEADERS,
    REPLY_SIZED_BODY,
    REPLY_OPEN_BODY, /* until the connection ends; also all that follows a 101 */
    REPLY_CHUNK_SIZE,
    REPLY_CHUNK,
    REPLY_CHUNK_END,
    REPLY_TRAILERS,
    REPLY_DONE,
};

/* It starts zeroed, but for the first two. */
struct reply_parser {
    bool is_for_head; /* the request's method was HEAD */
    bool may_switch;  /* it asked for an upgrade */

    /* Once it has the head. */
    unsigned status;
    struct list headers; /* see headers.h */
    uint64_t size;       /* as announced, also where no body follows */

    enum reply_stage stage;
    struct buffer line;
    size_t overhead;
    uint64_t left;
};

static inline bool reply_parser_has_head(const struct reply_parser *parser)
{
    return parser->stage > REPLY_HEADERS;
}

/* Adds to `body` what of these bytes belongs to it. What follows the reply is dropped. */
bool reply_parser_feed(struct reply_parser *parser, const void *data, size_t size,
                       struct buffer *body, struct error *error);
/* The connection has ended. Fails if the reply has not. */
bool reply_parser_end(struct reply_parser *parser, struct error *error);
void reply_parser_clear(struct reply_parser *parser);
