/* GET /files. */
#include <inttypes.h>
#include <limits.h>

#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/url.h"
#include "server/envd/files/files.h"
#include "server/envd/files/target.h"
#include "server/http/gzip.h"
#include "server/http/range.h"

/* Read before the reply begins. The kernel's own files are smaller, and misstate their size. */
#define AHEAD_SIZE (64 * KIB + 1)
/* Never a type that a browser would show or run: the guest's files are not this server's pages. */
#define FILE_TYPE "application/octet-stream"

struct download {
    const struct request *request;
    struct call call;
    struct buffer plain; /* read, and not yet given */
    uint64_t received;
    uint64_t size; /* or SIZE_UNKNOWN */
    bool ended;

    bool compressed;
    struct gzip gzip;
    bool finished;
};

static void download_free(void *context)
{
    struct download *download = context;
    call_close(&download->call);
    buffer_clear(&download->plain);
    gzip_clear(&download->gzip);
    free(download);
}

DEFINE_POINTER_CLEANUP(struct download, download_free)

static bool read_piece(struct download *download, struct error *error)
{
    struct frame frame;
    if (!request_receive(download->request, &download->call, 0, &frame, error))
        return fail_file(error);
    download->ended = frame.type == FRAME_RESULT;
    if (download->ended && !fields_hold_no_error(frame.payload, error))
        return fail_file(error);
    if (frame.type == FRAME_DATA) {
        buffer_add(&download->plain, frame.payload.next, frame.payload.left);
        download->received += frame.payload.left;
    }
    bool misfits = download->ended ? download->received != download->size
                                   : download->received > download->size;
    return download->size == SIZE_UNKNOWN || !misfits ||
           fail(error, "the file changed its size while it was read");
}

static bool next_bytes(void *context, struct buffer *bytes, struct error *error)
{
    struct download *download = context;
    struct buffer *plain = &download->plain;
    for (size_t before = bytes->size; bytes->size == before && !download->finished;) {
        while (plain->size == 0 && !download->ended) {
            if (!read_piece(download, error))
                return false;
        }
        download->finished = plain->size == 0;
        if (download->compressed)
            gzip_deflate(&download->gzip, plain->data, plain->size, bytes);
        else
            buffer_add(bytes, plain->data, plain->size);
        buffer_drop(plain, plain->size);
    }
    return true;
}

static void add_file_headers(struct request *request, const char *path)
{
    auto_free char *name = text_format("%.*s", NAME_MAX, path_name(path));
    auto_free char *escaped = url_escape(name);
    auto_free char *disposition = text_format("attachment; filename*=UTF-8''%s", escaped);
    reply_add_header(request, "Content-Disposition", disposition);
    reply_add_header(request, "Content-Security-Policy", "sandbox");
    reply_add_header(request, "Accept-Ranges", "bytes");
    reply_add_header(request, "Vary", "Accept-Encoding");
}

/* Leaves `range` as it is unless a part is asked for. */
static bool choose_range(const struct request *request, struct remote_file file,
                         struct byte_range *range, struct error *error)
{
    const char *header = request_header(request, "Range");
    auto_file_entry struct file_entry entry = {0};
    /* No reply has a validator, so none can match. */
    if (!header || request_header(request, "If-Range"))
        return true;
    file.flags |= FILE_FOLLOW;
    if (!files_stat(&file, &entry, error))
        return false;
    if (entry.size > 0 && range_parse(header, entry.size, range) && range->size == 0)
        return fail_status(error, 416, "the range lies past the file's %" PRIu64 " bytes",
                           entry.size);
    return true;
}

bool file_download(struct request *request, struct error *error)
{
    struct remote_file file = file_of_query(request);
    if (!file.path)
        return fail_as(error, ERROR_USAGE, "the request needs ?path=");
    file.flags &= ~(uint64_t)FILE_DETAILS;

    CLEANUP(download_free_pointer) struct download *download = allocate(sizeof *download);
    *download = (struct download){.request = request, .call = CALL_INIT, .size = SIZE_UNKNOWN};
    auto_file_entry struct file_entry entry = {0};
    struct byte_range range = {.size = UINT64_MAX};
    if (!choose_range(request, file, &range, error) ||
        !files_read_open(&file, range.offset, range.size, &download->call, &entry, error))
        return error->code == ENOTDIR ? fail_with_status(error, 404) : fail_file(error);
    bool is_part = range.size != UINT64_MAX;
    if (is_part)
        download->size = range.size;
    while (!download->ended && download->received < AHEAD_SIZE) {
        if (!read_piece(download, error))
            return false;
    }
    if (download->ended)
        download->size = download->received;
    else if (!is_part && entry.size >= download->received)
        download->size = entry.size;

    /* Every client accepts gzip among others, but it only pays for one that asks for just that. */
    bool compressed = download->compressed =
        !is_part && download->size > 0 &&
        text_equal(request_header(request, "Accept-Encoding"), "gzip");
    unsigned status = is_part ? 206 : 200;
    uint64_t size = compressed ? SIZE_UNKNOWN : download->size;
    if (download->ended && !compressed)
        reply_bytes(request, status, FILE_TYPE, buffer_text(&download->plain), size);
    else
        reply_stream(request, status, FILE_TYPE, size,
                     (struct reply_source){take_pointer(download), next_bytes, download_free});

    add_file_headers(request, entry.path);
    if (compressed)
        reply_add_header(request, "Content-Encoding", "gzip");
    if (is_part) {
        auto_free char *text = text_format("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, range.offset,
                                           range.offset + range.size - 1, entry.size);
        reply_add_header(request, "Content-Range", text);
    }
    return true;
}
