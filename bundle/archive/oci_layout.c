#include "bundle/archive/oci_layout.h"

#include <string.h>
#include <sys/stat.h>
#include <tar.h>

#include "bundle/archive/tar.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/files/path.h"

/* Several times the blobs that the manifests of a bundle with many snapshots can list. */
#define ARCHIVED_FILES_MAX 500000
#define ARCHIVED_NAME_MAX 1024
#define LINKS_MAX 8

/* As in unpacking, the last of a name counts. `docker save` links a layer that occurs twice. */
static void add_file(json_t *files, const struct tar_member *member)
{
    if (strlen(member->name) > ARCHIVED_NAME_MAX || strlen(member->link) > ARCHIVED_NAME_MAX)
        return;
    auto_free char *path = path_resolve(NULL, member->name);
    if (member->type == SYMTYPE || member->type == LNKTYPE) {
        auto_free char *folder = member->type == SYMTYPE ? path_parent(path) : NULL;
        auto_free char *target = path_resolve(folder, member->link);
        json_object_set_new_nocheck(files, path, json_string_nocheck(target));
    } else if (member->type == REGTYPE || member->type == AREGTYPE) {
        json_object_set_new_nocheck(
            files, path, json_pack("[II]", (json_int_t)member->offset, (json_int_t)member->size));
    }
}

static json_t *find_file(const struct oci_layout *layout, const char *name)
{
    auto_free char *path = path_resolve(NULL, name);
    json_t *file = json_object_get(layout->files, path);
    for (int links = 0; links < LINKS_MAX && json_is_string(file); links++)
        file = json_object_get(layout->files, json_string_value(file));
    return json_is_array(file) ? file : NULL;
}

bool oci_layout_list(struct oci_layout *layout, const char *wanted, struct error *error)
{
    uint64_t end = UINT64_MAX;
    if (layout->is_foreign && !size_of_fd(layout->fd, &end))
        return fail_errno(error, "cannot read it");
    if (!layout->files)
        layout->files = json_object();
    while (!layout->is_folder && layout->next_header != end &&
           !(wanted && find_file(layout, wanted))) {
        auto_tar_member struct tar_member member = {0};
        if (!tar_read_member(layout->fd, &layout->next_header, &member, error))
            return false;
        if (!member.name)
            break;
        add_file(layout->files, &member);
        if (json_object_size(layout->files) > ARCHIVED_FILES_MAX)
            return fail(error, "it holds more than %d files", ARCHIVED_FILES_MAX);
    }
    return true;
}

bool oci_layout_has(const struct oci_layout *layout, const char *name)
{
    return layout->is_folder ? faccessat(layout->fd, name, F_OK, 0) == 0
                             : find_file(layout, name) != NULL;
}

bool oci_layout_open_file(const struct oci_layout *layout, const char *name,
                          struct layout_file *file, struct error *error)
{
    auto_free char *path = path_resolve(NULL, name);
    json_t *place = find_file(layout, name);
    auto_close int fd = -1;
    errno = ENOENT;
    if (place)
        fd = fcntl(layout->fd, F_DUPFD_CLOEXEC, 0);
    else if (layout->is_folder && layout->is_foreign)
        fd = open_beneath(layout->fd, path + 1, O_RDONLY | O_NONBLOCK);
    else if (layout->is_folder)
        fd = openat(layout->fd, path + 1, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && errno == EXDEV)
        return fail(error, "%s is a link that leads out of the folder", name);
    if (fd < 0 && errno == ENOENT)
        return fail(error, "it lacks %s", name);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "cannot read its %s", name);
    if (!place && !S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", name);
    file->fd = take_fd(&fd);
    file->offset = (uint64_t)json_integer_value(json_array_get(place, 0));
    file->size = (uint64_t)(place ? json_integer_value(json_array_get(place, 1)) : status.st_size);
    return true;
}

bool oci_layout_read(const struct oci_layout *layout, const char *name, uint64_t limit,
                     struct buffer *contents, struct error *error)
{
    struct layout_file file;
    if (!oci_layout_open_file(layout, name, &file, error))
        return false;
    auto_close int fd = file.fd;
    if (file.size > limit)
        return fail(error, "its %s is damaged: it has more than %llu bytes", name,
                    (unsigned long long)limit);
    contents->size = 0;
    if (!read_exactly_at(fd, buffer_reserve(contents, file.size), file.size, file.offset))
        return errno == ENODATA ? fail(error, "it is cut short in %s", name)
                                : fail_errno(error, "cannot read its %s", name);
    buffer_commit(contents, file.size);
    return true;
}

void oci_layout_close(struct oci_layout *layout)
{
    close_fd(&layout->fd);
    json_decref(layout->files);
}

char *oci_blob_name(const struct digest *digest)
{
    return text_format(LAYOUT_BLOBS "%s", digest_hex(digest).text);
}
