#include "builder/bases/oci/members.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <sys/stat.h>

#include "builder/image/layer.h"
#include "bundle/store/cache.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/files/path.h"

/* Three files a layer, for dozens of images. A root file system given by mistake has more. */
#define MEMBERS_MAX 20000
#define MEMBER_NAME_MAX 1024
#define AREA_UNPACKED "local-oci-archives"
#define LINKS_MAX 8
#define TAR_BLOCK_SIZE 512

DEFINE_POINTER_CLEANUP(struct archive, archive_read_free)

struct tar_member {
    char *name;
    char *link; /* `docker save` links a layer that occurs twice */
    uint64_t offset;
    uint64_t size;
};

struct members {
    int fd;
    bool is_folder;
    struct tar_member *items;
    size_t count;
};

static void add_member(struct members *members, struct archive_entry *entry, uint64_t offset)
{
    const char *name = archive_entry_pathname(entry);
    const char *hard = archive_entry_hardlink(entry);
    const char *soft = archive_entry_symlink(entry);
    const char *link = hard ? hard : soft;
    if (!name || strlen(name) > MEMBER_NAME_MAX || (link && strlen(link) > MEMBER_NAME_MAX) ||
        (!link && archive_entry_filetype(entry) != AE_IFREG))
        return;
    struct tar_member *member = ARRAY_APPEND(members->items, members->count);
    member->name = path_resolve(NULL, name);
    auto_free char *folder = path_parent(member->name);
    member->link = link ? path_resolve(hard ? NULL : folder, link) : NULL;
    member->offset = offset;
    member->size = (uint64_t)archive_entry_size(entry);
}

bool members_of_tar(int fd, struct members **members, struct error *error)
{
    *members = allocate(sizeof **members);
    (*members)->fd = fd;
    CLEANUP(archive_read_free_pointer) struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    lseek(fd, 0, SEEK_SET);
    int result = archive_read_open_fd(archive, fd, TAR_BLOCK_SIZE);
    for (size_t seen = 0; result == ARCHIVE_OK || result == ARCHIVE_WARN; seen++) {
        if (seen > MEMBERS_MAX)
            return fail(error, "it has more than %d files, so it is no saved image", MEMBERS_MAX);
        struct archive_entry *entry = NULL;
        result = archive_read_next_header(archive, &entry);
        if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
            add_member(*members, entry, (uint64_t)archive_filter_bytes(archive, 0));
    }
    const char *problem = archive_error_string(archive);
    return result == ARCHIVE_EOF ||
           fail(error, "it is not a whole tar archive: %s", problem ? problem : "it ends early");
}

/* No edit can keep a file's change time, so this key stands for its bytes on this host. */
static struct digest identity_of(const struct stat *status)
{
    uint64_t facts[] = {status->st_dev, status->st_ino, status->st_size, status->st_ctim.tv_sec,
                        status->st_ctim.tv_nsec};
    return digest_of(facts, sizeof facts);
}

static bool open_unpacked(struct store *store, int packed, const struct stat *status, int *fd,
                          struct error *error)
{
    struct digest key = identity_of(status);
    if (!cache_open(store, AREA_UNPACKED, &key, fd, error))
        return false;
    return *fd >= 0 ||
           (store_temporary_file(store, fd, error) && layer_import(packed, *fd, NULL, error) &&
            cache_publish(store, AREA_UNPACKED, &key, fd, error));
}

bool members_open(struct store *store, const char *path, struct members **members,
                  struct error *error)
{
    auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return fail_errno(error, "cannot open it");
    if (S_ISDIR(status.st_mode)) {
        *members = allocate(sizeof **members);
        **members = (struct members){.fd = take_fd(&fd), .is_folder = true};
        return true;
    }
    if (!S_ISREG(status.st_mode))
        return fail(error, "it is neither a folder nor a file");
    if (layer_is_plain(fd))
        return members_of_tar(take_fd(&fd), members, error);
    auto_close int unpacked = -1;
    return open_unpacked(store, fd, &status, &unpacked, error) &&
           members_of_tar(take_fd(&unpacked), members, error);
}

void members_close(struct members *members)
{
    for (size_t i = 0; i < members->count; i++) {
        free(members->items[i].name);
        free(members->items[i].link);
    }
    free(members->items);
    close_fd(&members->fd);
    free(members);
}

/* As in unpacking, the last of a name counts. */
static const struct tar_member *find_in_tar(const struct members *members, const char *name)
{
    for (int links = 0; links < LINKS_MAX; links++) {
        size_t i = members->count;
        while (i > 0 && !text_equal(members->items[i - 1].name, name))
            i--;
        if (i == 0)
            return NULL;
        if (!members->items[i - 1].link)
            return &members->items[i - 1];
        name = members->items[i - 1].link;
    }
    return NULL;
}

bool member_open(struct members *members, const char *name, struct member *member,
                 struct error *error)
{
    *member = (struct member){.fd = -1};
    auto_free char *path = path_resolve(NULL, name);
    const struct tar_member *found = find_in_tar(members, path);
    errno = ENOENT;
    if (found)
        member->fd = fcntl(members->fd, F_DUPFD_CLOEXEC, 0);
    else if (members->is_folder)
        member->fd = open_beneath(members->fd, path + 1, O_RDONLY | O_NONBLOCK);
    if (member->fd < 0 && errno == EXDEV)
        return fail(error, "%s is a link that leads out of the folder", name);
    if (member->fd < 0 && errno == ENOENT)
        return fail_as(error, ERROR_NOT_FOUND, "it has no file %s", name);
    struct stat status;
    if (member->fd < 0 || fstat(member->fd, &status) < 0)
        return fail_errno(error, "cannot open %s", name);
    member->offset = found ? found->offset : 0;
    member->size = found ? found->size : (uint64_t)status.st_size;
    return S_ISREG(status.st_mode) || fail(error, "%s is not a regular file", name);
}

void member_clear(struct member *member)
{
    close_fd(&member->fd);
}

bool member_read(struct members *members, const char *name, size_t limit, struct buffer *contents,
                 struct error *error)
{
    auto_member struct member member = {.fd = -1};
    if (!member_open(members, name, &member, error))
        return false;
    if (member.size > limit)
        return fail(error, "%s is larger than %s", name, show_size(limit).text);
    if (!read_exactly_at(member.fd, buffer_reserve(contents, member.size), member.size,
                         member.offset))
        return fail_errno(error, "cannot read %s", name);
    buffer_commit(contents, member.size);
    return true;
}
