/* The gzip content coding, a piece at a time. A zeroed `struct gzip` is ready for either way. */
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

struct gzip {
    z_stream stream;
    int (*end)(z_stream *stream); /* NULL until the first piece */
    bool whole;                   /* what was inflated so far ends with a good checksum */
};

typedef bool gzip_taker(void *context, const char *data, size_t size, struct error *error);

/* A little can inflate to very much, so `take` gets it in pieces, and may refuse. */
bool gzip_inflate(struct gzip *gzip, const void *data, size_t size, gzip_taker *take, void *context,
                  struct error *error);
bool gzip_check_whole(const struct gzip *gzip, struct error *error);

/* A `size` of 0 is the end. Until then, it may add nothing. */
void gzip_deflate(struct gzip *gzip, const void *data, size_t size, struct buffer *bytes);

void gzip_clear(struct gzip *gzip);
