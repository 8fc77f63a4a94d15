#include "bundle/archive/oci_layout.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "bundle/archive/tar.h"
#include "bundle/store/layout.h"
#include "common/base/text.h"
#include "common/files/io.h"

/* Several times the blobs that the manifests of a bundle with many snapshots can list. */
#define ARCHIVED_FILES_MAX 500000

struct archived_file {
    struct digest name; /* the digest of its path */
    uint64_t offset;
    uint64_t size;
};

static bool fail_to_read(struct error *error)
{
    return errno == ENODATA ? fail(error, "it is cut short, or is not a tar archive")
                            : fail_errno(error, "cannot read it");
}

/* Reads headers until it has found `wanted`, or all of them if that is NULL. */
static bool read_headers(struct oci_layout *layout, const char *wanted, struct error *error)
{
    for (;;) {
        unsigned char header[TAR_BLOCK];
        struct tar_entry entry;
        if (!read_exactly_at(layout->fd, header, sizeof header, layout->next_header))
            return fail_to_read(error);
        if (!tar_parse_header(header, &entry, error))
            return false;
        if (entry.is_end)
            return true;
        uint64_t offset = layout->next_header + TAR_BLOCK;
        layout->next_header = offset + round_up(entry.size, TAR_BLOCK);
        if (!entry.is_file)
            continue;
        if (layout->file_count == ARCHIVED_FILES_MAX)
            return fail(error, "it holds more than %d files", ARCHIVED_FILES_MAX);
        *ARRAY_APPEND(layout->files, layout->file_count) =
            (struct archived_file){digest_of(entry.name, strlen(entry.name)), offset, entry.size};
        if (text_equal(entry.name, wanted))
            return true;
    }
}

static int compare_files(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct digest));
}

static bool find_headers(struct oci_layout *layout, const char *wanted, struct error *error)
{
    if (!layout->is_folder && !read_headers(layout, wanted, error))
        return false;
    if (layout->file_count > 0)
        qsort(layout->files, layout->file_count, sizeof *layout->files, compare_files);
    return true;
}

static const struct archived_file *find_file(const struct oci_layout *layout, const char *path)
{
    struct digest name = digest_of(path, strlen(path));
    return layout->file_count == 0 ? NULL
                                   : bsearch(&name, layout->files, layout->file_count,
                                             sizeof *layout->files, compare_files);
}

static bool read_file(const struct oci_layout *layout, const char *path, uint64_t limit,
                      struct buffer *contents, struct error *error)
{
    auto_close int own =
        layout->is_folder ? openat(layout->fd, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    struct archived_file whole = {0};
    const struct archived_file *file =
        own >= 0 && size_of_fd(own, &whole.size) ? &whole : find_file(layout, path);
    if (!file && layout->is_folder && errno != ENOENT)
        return fail_errno(error, "cannot read its %s", path);
    if (!file)
        return fail(error, "it lacks %s", path);
    if (file->size > limit)
        return fail(error, "its %s is damaged: it has more than %llu bytes", path,
                    (unsigned long long)limit);
    contents->size = 0;
    if (!read_exactly_at(own >= 0 ? own : layout->fd, buffer_reserve(contents, file->size),
                         file->size, file->offset))
        return fail_to_read(error);
    buffer_commit(contents, file->size);
    return true;
}

static bool read_index(struct oci_layout *layout, struct error *error)
{
    auto_buffer struct buffer text = {0};
    json_auto_t *json = NULL;
    if (!find_headers(layout, LAYOUT_INDEX_FILE, error) ||
        !read_file(layout, LAYOUT_INDEX_FILE, DOCUMENT_SIZE_MAX, &text, error) ||
        !json_parse(text.data, text.size, "its " LAYOUT_INDEX_FILE, &json, error))
        return false;
    json_t *manifests = json_object_get(json, "manifests");
    if (json_array_size(manifests) != 1)
        return fail(error, "it lists %zu images, and a saved bundle lists one",
                    json_array_size(manifests));
    json_t *entry = json_array_get(manifests, 0);
    json_t *name = json_object_get(json_object_get(entry, "annotations"), LAYOUT_NAME_NOTE);
    layout->name = text_copy(json_string_value(name));
    const char *media_type = NULL;
    return descriptor_from_json(entry, &layout->bundle, &media_type, error);
}

/* Blobs are wanted in an order of their own, so a pipe is read to its end first. */
static bool spool(struct store *store, int *fd, struct error *error)
{
    auto_close int pipe = take_fd(fd);
    auto_free char *piece = allocate(MIB);
    if (!store_temporary_file(store, fd, error))
        return false;
    for (ssize_t count; (count = read(pipe, piece, MIB)) != 0;) {
        if (count < 0 && errno != EINTR)
            return fail_to_read(error);
        if (count > 0 && !write_all(*fd, piece, (size_t)count))
            return fail_store_write(store, error);
    }
    return true;
}

bool oci_layout_open(struct store *store, const char *path, struct oci_layout *layout,
                     struct error *error)
{
    *layout = (struct oci_layout){.fd = text_equal(path, "-")
                                            ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)};
    struct stat status;
    if (layout->fd < 0 || fstat(layout->fd, &status) < 0)
        return fail_to_read(error);
    layout->is_folder = S_ISDIR(status.st_mode);
    bool is_stream = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (is_stream && !spool(store, &layout->fd, error))
        return false;
    return read_index(layout, error) ||
           fail_hint(error, "give a file that `hardtack save` wrote, whole and not compressed");
}

bool oci_layout_list(struct oci_layout *layout, struct error *error)
{
    return find_headers(layout, NULL, error);
}

bool oci_layout_has(const struct oci_layout *layout, const struct digest *digest)
{
    auto_free char *path = text_format(LAYOUT_BLOBS "%s", digest_hex(digest).text);
    return layout->is_folder ? faccessat(layout->fd, path, F_OK, 0) == 0
                             : find_file(layout, path) != NULL;
}

bool oci_layout_read(const struct oci_layout *layout, const struct descriptor *blob,
                     struct buffer *contents, struct error *error)
{
    auto_free char *path = text_format(LAYOUT_BLOBS "%s", digest_hex(&blob->digest).text);
    return read_file(layout, path, blob->size, contents, error) &&
           (contents->size == blob->size ||
            fail(error, "its %s is damaged: it is too short", path));
}

void oci_layout_close(struct oci_layout *layout)
{
    close_fd(&layout->fd);
    free(layout->name);
    free(layout->files);
}
