/*
 * Writes pax archives, with GNU's format 1.0 for sparse files. libarchive's writer is not used: it
 * drops xattrs whose names the locale cannot convert, wants every byte of a hole passed in, and
 * gives other bytes from one release to the next.
 */
#include "builder/image/layer.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tar.h>

#include "builder/image/tar.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"

#define FLUSH_SIZE (256 * KIB)
/* libarchive reads no larger pax header. */
#define RECORDS_MAX MIB

struct layer_writer {
    int fd;
    struct buffer output;
    struct buffer records; /* of the entry being written: what its header has no room for */
};

bool layer_begin(int layer, struct layer_writer **writer, struct error *error)
{
    if (layer < 0)
        return fail(error, "there is no file to write the layer to");
    *writer = allocate(sizeof **writer);
    (*writer)->fd = layer;
    return true;
}

void layer_writer_free(struct layer_writer *writer)
{
    buffer_clear(&writer->output);
    buffer_clear(&writer->records);
    free(writer);
}

static bool flush(struct layer_writer *writer, struct error *error)
{
    if (!write_all(writer->fd, writer->output.data, writer->output.size))
        return fail_errno(error, "cannot write the layer");
    buffer_drop(&writer->output, writer->output.size);
    return true;
}

static size_t count_digits(size_t number)
{
    return (size_t)snprintf(NULL, 0, "%zu", number);
}

/* A record is "LENGTH KEY=VALUE\n", and its length counts its own digits. */
static void add_record(struct layer_writer *writer, const char *key, const void *value, size_t size)
{
    size_t rest = strlen(key) + size + strlen(" =\n");
    size_t length = rest + count_digits(rest + count_digits(rest));
    buffer_add_format(&writer->records, "%zu %s=", length, key);
    buffer_add(&writer->records, value, size);
    buffer_add_text(&writer->records, "\n");
}

static void add_number_record(struct layer_writer *writer, const char *key, uint64_t number)
{
    char text[32];
    add_record(writer, key, text, (size_t)sprintf(text, "%" PRIu64, number));
}

static void set_text(struct layer_writer *writer, char *field, const char *key, const char *text)
{
    size_t room = sizeof((struct tar_header *)NULL)->name;
    size_t length = strlen(text);
    memcpy(field, text, smaller(length, room));
    if (length > room)
        add_record(writer, key, text, length);
}

static char type_of(const struct entry *entry)
{
    if (entry->hard_link)
        return LNKTYPE;
    switch (entry->mode & S_IFMT) {
    case S_IFDIR:
        return DIRTYPE;
    case S_IFLNK:
        return SYMTYPE;
    case S_IFCHR:
        return CHRTYPE;
    case S_IFBLK:
        return BLKTYPE;
    case S_IFIFO:
        return FIFOTYPE;
    default:
        return REGTYPE;
    }
}

static const char *relative(const char *path)
{
    path += strspn(path, "/");
    return *path ? path : ".";
}

static void set_metadata(struct layer_writer *writer, struct tar_header *header,
                         const struct entry *entry, uint64_t stored_size)
{
    header->type = type_of(entry);
    SET_OCTAL(header->mode, entry->mode & 07777);
    SET_OCTAL(header->major, entry->device_major);
    SET_OCTAL(header->minor, entry->device_minor);
    if (!SET_OCTAL(header->uid, entry->uid))
        add_number_record(writer, "uid", entry->uid);
    if (!SET_OCTAL(header->gid, entry->gid))
        add_number_record(writer, "gid", entry->gid);
    if (!SET_OCTAL(header->size, stored_size))
        add_number_record(writer, "size", stored_size);
    if (!SET_OCTAL(header->mtime, (uint64_t)entry->mtime) || entry->mtime_ns > 0) {
        char text[48];
        int length = sprintf(text, "%" PRId64 ".%09" PRIu32, entry->mtime, entry->mtime_ns);
        add_record(writer, "mtime", text, (size_t)length);
    }
    if (entry->hard_link)
        set_text(writer, header->link, "linkpath", relative(entry->hard_link));
    else if (S_ISLNK(entry->mode) && entry->target)
        set_text(writer, header->link, "linkpath", entry->target);
}

static bool add_xattr_records(struct layer_writer *writer, const struct entry *entry,
                              struct error *error)
{
    for (size_t i = 0; i < entry->xattr_count; i++) {
        const struct xattr *xattr = &entry->xattrs[i];
        if (strchr(xattr->name, '='))
            return fail(error, "%s has an xattr with '=' in its name, which tar cannot hold",
                        show_path(entry->path).text);
        auto_free char *key = text_format("SCHILY.xattr.%s", xattr->name);
        add_record(writer, key, xattr->value, xattr->size);
    }
    return true;
}

static void add_sparse_records(struct layer_writer *writer, const struct entry *entry)
{
    const char *path = relative(entry->path);
    add_number_record(writer, "GNU.sparse.major", 1);
    add_number_record(writer, "GNU.sparse.minor", 0);
    add_record(writer, "GNU.sparse.name", path, strlen(path));
    add_number_record(writer, "GNU.sparse.realsize", entry->size);
}

/* A sparse file's data starts with this map, which ends with an empty range at the file's size. */
static void map_holes(const struct entry *entry, struct buffer *map)
{
    size_t count = 1;
    for (size_t i = 0; i < entry->data.range_count; i++)
        count += entry->data.ranges[i].size > 0;
    buffer_add_format(map, "%zu\n", count);
    for (size_t i = 0; i < entry->data.range_count; i++) {
        const struct data_range *range = &entry->data.ranges[i];
        if (range->size > 0)
            buffer_add_format(map, "%" PRIu64 "\n%" PRIu64 "\n", range->start, range->size);
    }
    buffer_add_format(map, "%" PRIu64 "\n0\n", entry->size);
    tar_add_padding(map, map->size);
}

static bool add_data(void *context, uint64_t offset, const void *bytes, size_t size,
                     struct error *error)
{
    (void)offset;
    struct layer_writer *writer = context;
    buffer_add(&writer->output, bytes, size);
    return writer->output.size < FLUSH_SIZE || flush(writer, error);
}

static bool add_file_data(struct layer_writer *writer, const struct entry *entry, uint64_t size,
                          struct error *error)
{
    if (size == 0)
        return true;
    if (entry->data.place != DATA_LEFT_OUT)
        return entry_visit_data(entry, add_data, writer, error);
    if (!flush(writer, error))
        return false;
    return lseek(writer->fd, (off_t)size, SEEK_CUR) >= 0 ||
           fail_errno(error, "cannot write the layer");
}

static bool add_entry(struct layer_writer *writer, const struct entry *entry, struct error *error)
{
    struct tar_header header = {0};
    auto_buffer struct buffer map = {0};
    uint64_t data_size = S_ISREG(entry->mode) ? entry_stored_size(entry) : 0;
    bool is_sparse = S_ISREG(entry->mode) && data_size < entry->size;
    set_text(writer, header.name, "path", is_sparse ? "GNUSparseFile.0" : relative(entry->path));
    if (is_sparse)
        map_holes(entry, &map);
    set_metadata(writer, &header, entry, map.size + data_size);
    if (is_sparse)
        add_sparse_records(writer, entry);
    if (!add_xattr_records(writer, entry, error))
        return false;
    if (writer->records.size >= RECORDS_MAX || map.size > TAR_HEADERS_MAX - 2 * RECORDS_MAX)
        return fail(error, "%s has too many holes or xattrs", show_path(entry->path).text);

    if (writer->records.size > 0) {
        struct tar_header extended = {.name = "PaxHeader", .type = TAR_PAX_TYPE};
        SET_OCTAL(extended.size, writer->records.size);
        tar_add_header(&writer->output, &extended, SIX_DIGITS);
        buffer_add(&writer->output, writer->records.data, writer->records.size);
        tar_add_padding(&writer->output, writer->records.size);
        buffer_drop(&writer->records, writer->records.size);
    }
    tar_add_header(&writer->output, &header, SIX_DIGITS);
    if (!add_data(writer, 0, map.data, map.size, error) ||
        !add_file_data(writer, entry, data_size, error))
        return false;
    tar_add_padding(&writer->output, data_size);
    return true;
}

bool layer_add(struct layer_writer *writer, const struct entry *entry, struct error *error)
{
    /* A socket means nothing without the process that listened on it. */
    if (!entry->hard_link && S_ISSOCK(entry->mode))
        return true;
    if (text_starts_with(entry->path, WHITEOUT_PREFIX) || strstr(entry->path, "/" WHITEOUT_PREFIX))
        add_record(writer, "SCHILY.xattr." LITERAL_XATTR, "1", 1);

    auto_free struct data_range *ranges = NULL;
    struct entry plain = *entry;
    if (entry->hard_link)
        plain = (struct entry){.path = entry->path, .hard_link = entry->hard_link};
    else if (S_ISREG(entry->mode) && !entry_find_holes(entry, &plain, &ranges, error))
        return false;
    return add_entry(writer, &plain, error);
}

bool layer_remove(struct layer_writer *writer, const char *path, struct error *error)
{
    const char *name = path_name(path);
    auto_free char *mark = text_format("%.*s" WHITEOUT_PREFIX "%s", (int)(name - path), path, name);
    return add_entry(writer, &(struct entry){.path = mark, .mode = S_IFREG}, error);
}

bool layer_empty_folder(struct layer_writer *writer, const char *path, struct error *error)
{
    auto_free char *mark = text_format("%s/" OPAQUE_NAME, path);
    return add_entry(writer, &(struct entry){.path = mark, .mode = S_IFREG}, error);
}

bool layer_finish(struct layer_writer *writer, struct error *error)
{
    tar_add_end_mark(&writer->output);
    return flush(writer, error);
}
