#include "builder/image/decompress.h"

#include <archive.h>
#include <string.h>
#include <zlib.h>

#include "common/base/cleanup.h"
#include "common/base/units.h"

#define PIECE_SIZE (128 * KIB)
#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_WINDOW (16 + MAX_WBITS)

struct stream {
    int fd;
    bool is_pipe;
    unsigned char *piece;
    size_t piece_size; /* 0 at the end of the input */
    bool piece_is_new;
    uint64_t bytes_in;
    uint64_t bytes_out;
    data_visitor *visit;
    void *context;
};

/* Only the last piece is short. Sets errno. */
static bool read_piece(struct stream *stream)
{
    stream->piece_size = 0;
    while (stream->piece_size < PIECE_SIZE) {
        unsigned char *room = stream->piece + stream->piece_size;
        size_t size = PIECE_SIZE - stream->piece_size;
        ssize_t count = stream->is_pipe ? read(stream->fd, room, size)
                                        : pread(stream->fd, room, size, (off_t)stream->bytes_in);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        stream->piece_size += count > 0 ? (size_t)count : 0;
        stream->bytes_in += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool pass_on(struct stream *stream, const void *bytes, size_t size, struct error *error)
{
    uint64_t offset = stream->bytes_out;
    stream->bytes_out += size;
    if (stream->bytes_out > DECOMPRESSED_ALLOWANCE + DECOMPRESSED_RATIO_MAX * stream->bytes_in) {
        error_set(error, ERROR_FAILURE,
                  "the archive looks like a decompression bomb: its first %s unpack to over %s",
                  show_size(stream->bytes_in).text, show_size(offset).text);
        return fail_hint(error, "if you trust it, give it uncompressed, or pack it with "
                                "tar --sparse so that runs of zeros take no room");
    }
    return stream->visit(stream->context, offset, bytes, size, error);
}

static bool fail_damaged(struct error *error, const char *cause)
{
    error_set(error, ERROR_FAILURE, "the compressed archive is truncated or damaged: %s",
              cause ? cause : "it ends early");
    return fail_hint(error, "download or pack it again");
}

static void end_inflating(z_stream *inflater)
{
    inflateEnd(inflater);
}

/* libarchive does not check gzip's checksums, so it would let a changed byte through. */
static bool inflate_members(struct stream *stream, struct error *error)
{
    CLEANUP(end_inflating)
    z_stream inflater = {
        .next_in = stream->piece,
        .avail_in = (uInt)stream->piece_size,
    };
    if (inflateInit2(&inflater, GZIP_WINDOW) != Z_OK)
        return fail(error, "cannot start zlib");
    auto_free unsigned char *output = reallocate_array(NULL, PIECE_SIZE, 1);

    for (int status = Z_OK;;) {
        if (inflater.avail_in == 0) {
            if (!read_piece(stream))
                return fail_errno(error, "cannot read the archive");
            inflater.next_in = stream->piece;
            inflater.avail_in = (uInt)stream->piece_size;
        }
        if (status == Z_STREAM_END) {
            /* Another member may follow, or the padding of a tape. */
            if (memory_is_zero(inflater.next_in, inflater.avail_in))
                return true;
            inflateReset(&inflater);
        }
        inflater.next_out = output;
        inflater.avail_out = PIECE_SIZE;
        status = inflate(&inflater, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END)
            return fail_damaged(error, inflater.msg);
        if (!pass_on(stream, output, PIECE_SIZE - inflater.avail_out, error))
            return false;
    }
}

static la_ssize_t give_piece(struct archive *archive, void *context, const void **bytes)
{
    struct stream *stream = context;
    if (!stream->piece_is_new && !read_piece(stream)) {
        archive_set_error(archive, errno, "%s", strerror(errno));
        return -1;
    }
    stream->piece_is_new = false;
    *bytes = stream->piece;
    return (la_ssize_t)stream->piece_size;
}

DEFINE_POINTER_CLEANUP(struct archive, archive_read_free)

static bool filter_with_libarchive(struct stream *stream, struct error *error)
{
    CLEANUP(archive_read_free_pointer) struct archive *archive = archive_read_new();
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_lz4(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);

    struct archive_entry *header = NULL;
    int status = archive_read_open(archive, stream, NULL, give_piece, NULL);
    if (status == ARCHIVE_OK)
        status = archive_read_next_header(archive, &header);
    while (status == ARCHIVE_OK) {
        const void *bytes = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(archive, &bytes, &size, &offset);
        if (status == ARCHIVE_OK && !pass_on(stream, bytes, size, error))
            return false;
    }
    return status == ARCHIVE_EOF || fail_damaged(error, archive_error_string(archive));
}

bool decompress(int fd, data_visitor *visit, void *context, struct error *error)
{
    auto_free unsigned char *piece = reallocate_array(NULL, PIECE_SIZE, 1);
    struct stream stream = {
        .fd = fd,
        .is_pipe = lseek(fd, 0, SEEK_CUR) < 0,
        .piece = piece,
        .piece_is_new = true,
        .visit = visit,
        .context = context,
    };
    if (!read_piece(&stream))
        return fail_errno(error, "cannot read the archive");
    size_t magic_size = strlen(GZIP_MAGIC);
    if (stream.piece_size >= magic_size && memcmp(piece, GZIP_MAGIC, magic_size) == 0)
        return inflate_members(&stream, error);
    return filter_with_libarchive(&stream, error);
}
