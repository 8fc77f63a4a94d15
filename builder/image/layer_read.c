/* libarchive reads the headers and skips the data, whose place in the file is all that is kept. */
#include "builder/image/layer.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

#include "builder/image/tar.h"
#include "builder/image/tar_entry.h"
#include "common/files/io.h"

/* Holds the headers of several small files, and wastes little before a large one. */
#define PIECE_SIZE (16 * KIB)

struct source {
    int fd;
    uint64_t size;
    uint64_t offset;
    uint64_t header_start;
    locale_t locale;
    struct archive *archive;
    struct tar_entry converted;
    char piece[PIECE_SIZE];
};

static void source_free(struct source *source)
{
    archive_read_free(source->archive);
    tar_entry_clear(&source->converted);
    if (source->locale)
        freelocale(source->locale);
    free(source);
}

DEFINE_POINTER_CLEANUP(struct source, source_free)

static la_ssize_t read_piece(struct archive *archive, void *context, const void **bytes)
{
    struct source *source = context;
    if (source->offset > source->header_start + TAR_HEADERS_MAX)
        return -1;
    size_t size = smaller(PIECE_SIZE, source->size - source->offset);
    if (!read_exactly_at(source->fd, source->piece, size, source->offset)) {
        archive_set_error(archive, errno, "%s", strerror(errno));
        return -1;
    }
    source->offset += size;
    *bytes = source->piece;
    return (la_ssize_t)size;
}

static la_int64_t skip_bytes(struct archive *archive, void *context, la_int64_t wanted)
{
    (void)archive;
    struct source *source = context;
    uint64_t size = smaller((uint64_t)wanted, source->size - source->offset);
    source->offset += size;
    return (la_int64_t)size;
}

static uint64_t position(const struct source *source)
{
    return (uint64_t)archive_filter_bytes(source->archive, 0);
}

/*
 * In a UTF-8 locale libarchive would normalise names. In the C locale it warns that it cannot
 * convert them, and keeps their bytes.
 */
static int next_header(struct source *source, struct archive_entry **header)
{
    source->header_start = position(source);
    locale_t before = uselocale(source->locale);
    int status = archive_read_next_header(source->archive, header);
    uselocale(before);
    const char *message = archive_error_string(source->archive);
    if (status == ARCHIVE_WARN && message && strstr(message, "can't be converted"))
        return ARCHIVE_OK;
    return status;
}

static bool fail_damaged(const struct source *source, const char *cause, struct error *error)
{
    const char *place = source->converted.path;
    error_set(error, ERROR_FAILURE, "the archive is truncated or damaged%s%s: %s",
              *place ? " in or after " : "", show_path(place).text,
              show_path(cause ? cause : "it ends early").text);
    return fail_hint(error, "download or pack it again");
}

static bool read_entry(struct source *source, struct archive_entry *header, struct error *error)
{
    struct tar_entry *converted = &source->converted;
    if (!tar_entry_convert(header, converted, error))
        return fail_context(error, "cannot use %s of the archive",
                            show_path(archive_entry_pathname(header)).text);

    struct entry *entry = &converted->entry;
    entry->data.place = DATA_IN_LAYER;
    entry->data.fd = source->fd;
    entry->data.offset = position(source);
    source->header_start = source->size;
    if (archive_read_data_skip(source->archive) != ARCHIVE_OK)
        return fail_damaged(source, NULL, error);
    uint64_t skipped = position(source) - entry->data.offset;
    if (S_ISREG(entry->mode) && skipped != round_up(entry_stored_size(entry), TAR_BLOCK))
        return fail_damaged(source, "its size does not match its data", error);
    return true;
}

bool layer_read(int layer, change_visitor *visit, void *context, struct error *error)
{
    CLEANUP(source_free_pointer) struct source *source = allocate(sizeof *source);
    source->fd = layer;
    source->locale = newlocale(LC_CTYPE_MASK, "C", NULL);
    source->archive = archive_read_new();
    if (!source->locale || !source->archive || !size_of_fd(layer, &source->size))
        return fail_errno(error, "cannot read the layer");
    archive_read_support_format_tar(source->archive);
    if (archive_read_open2(source->archive, source, NULL, read_piece, skip_bytes, NULL) != 0) {
        error_set(error, ERROR_FAILURE, "the file is not a tar archive, or its start is damaged");
        return fail_hint(error, "give a tar archive: plain, or in gzip, zstd, xz, bzip2 or lz4");
    }

    struct archive_entry *header = NULL;
    int status = ARCHIVE_OK;
    while ((status = next_header(source, &header)) == ARCHIVE_OK) {
        if (!read_entry(source, header, error))
            return false;
        const struct tar_entry *converted = &source->converted;
        if (!converted->is_ignored && !visit(context, converted->change, &converted->entry, error))
            return false;
    }
    if (source->offset > source->header_start + TAR_HEADERS_MAX)
        return fail_damaged(source, "one entry's headers are too large", error);
    if (status != ARCHIVE_EOF)
        return fail_damaged(source, archive_error_string(source->archive), error);

    /* libarchive takes the end of the file for the end of the archive. */
    char mark[TAR_BLOCK];
    if (position(source) == source->header_start ||
        !read_exactly_at(layer, mark, sizeof mark, position(source) - sizeof mark) ||
        !memory_is_zero(mark, sizeof mark))
        return fail_damaged(source, "it has no end mark", error);
    return true;
}
