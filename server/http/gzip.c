#include "server/http/gzip.h"

#include <stdlib.h>

#include "common/base/memory.h"

#define PIECE_SIZE (32 * KIB)
/* zlib's way to ask for gzip's header and checksum. */
#define GZIP_WINDOW (MAX_WBITS + 16)

bool gzip_inflate(struct gzip *gzip, const void *data, size_t size, gzip_taker *take, void *context,
                  struct error *error)
{
    z_stream *stream = &gzip->stream;
    if (!gzip->end && inflateInit2(stream, GZIP_WINDOW) != Z_OK)
        abort();
    gzip->end = inflateEnd;
    stream->next_in = data;
    stream->avail_in = (uInt)size;
    for (bool more = size > 0; more;) {
        char piece[PIECE_SIZE];
        /* Several members in a row are one file. */
        if (gzip->whole)
            inflateReset(stream);
        stream->next_out = (Bytef *)piece;
        stream->avail_out = sizeof piece;
        int result = inflate(stream, Z_NO_FLUSH);
        gzip->whole = result == Z_STREAM_END;
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return fail_as(error, ERROR_USAGE, "the body is not valid gzip: %s",
                           stream->msg ? stream->msg : zError(result));
        if (!take(context, piece, sizeof piece - stream->avail_out, error))
            return false;
        more = stream->avail_in > 0 || (stream->avail_out == 0 && !gzip->whole);
    }
    return true;
}

bool gzip_check_whole(const struct gzip *gzip, struct error *error)
{
    return gzip->whole || fail_as(error, ERROR_USAGE, "the gzip body is cut short");
}

void gzip_deflate(struct gzip *gzip, const void *data, size_t size, struct buffer *bytes)
{
    z_stream *stream = &gzip->stream;
    if (!gzip->end && deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL,
                                   Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    gzip->end = deflateEnd;
    stream->next_in = data;
    stream->avail_in = (uInt)size;
    do {
        stream->next_out = (Bytef *)buffer_reserve(bytes, PIECE_SIZE);
        stream->avail_out = PIECE_SIZE;
        deflate(stream, size > 0 ? Z_NO_FLUSH : Z_FINISH);
        buffer_commit(bytes, PIECE_SIZE - stream->avail_out);
    } while (stream->avail_out == 0);
}

void gzip_clear(struct gzip *gzip)
{
    if (gzip->end)
        gzip->end(&gzip->stream);
    *gzip = (struct gzip){0};
}
