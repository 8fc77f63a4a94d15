#include "bundle/archive/saved.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "bundle/store/layout.h"
#include "common/base/text.h"
#include "common/files/io.h"

static bool read_index(struct saved *saved, struct error *error)
{
    auto_buffer struct buffer text = {0};
    json_auto_t *json = NULL;
    if (!oci_layout_list(&saved->layout, LAYOUT_INDEX_FILE, error) ||
        !oci_layout_read(&saved->layout, LAYOUT_INDEX_FILE, DOCUMENT_SIZE_MAX, &text, error) ||
        !json_parse(text.data, text.size, "its " LAYOUT_INDEX_FILE, &json, error))
        return false;
    json_t *manifests = json_object_get(json, "manifests");
    if (json_array_size(manifests) != 1)
        return fail(error, "it lists %zu images, and a saved bundle lists one",
                    json_array_size(manifests));
    json_t *entry = json_array_get(manifests, 0);
    json_t *name = json_object_get(json_object_get(entry, "annotations"), LAYOUT_NAME_NOTE);
    saved->name = text_copy(json_string_value(name));
    const char *media_type = NULL;
    return descriptor_from_json(entry, &saved->bundle, &media_type, error);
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
            return fail_errno(error, "cannot read it");
        if (count > 0 && !write_all(*fd, piece, (size_t)count))
            return fail_store_write(store, error);
    }
    return true;
}

bool saved_open(struct store *store, const char *path, struct saved *saved, struct error *error)
{
    struct oci_layout *layout = &saved->layout;
    layout->fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                       : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (layout->fd < 0 || fstat(layout->fd, &status) < 0)
        return fail_errno(error, "cannot read it");
    layout->is_folder = S_ISDIR(status.st_mode);
    bool is_stream = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
    if (is_stream && !spool(store, &layout->fd, error))
        return false;
    return read_index(saved, error) ||
           fail_hint(error, "give a file that `hardtack save` wrote, whole and not compressed");
}

bool saved_read(const struct saved *saved, const struct descriptor *blob, struct buffer *contents,
                struct error *error)
{
    auto_free char *name = oci_blob_name(&blob->digest);
    return oci_layout_read(&saved->layout, name, blob->size, contents, error) &&
           (contents->size == blob->size ||
            fail(error, "its %s is damaged: it is too short", name));
}

void saved_close(struct saved *saved)
{
    oci_layout_close(&saved->layout);
    free(saved->name);
}
