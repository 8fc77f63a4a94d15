#include "bundle/cache.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "bundle/layout.h"
#include "common/file.h"
#include "common/io.h"
#include "common/text.h"

/* `gc` evicts by access time. Noting every use would make each restore write to the disk. */
#define USE_NOTED_EVERY_SECONDS 600

static void note_use(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && time(NULL) - status.st_atime > USE_NOTED_EVERY_SECONDS)
        futimens(fd, (struct timespec[]){{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}});
}

bool cache_open(struct store *store, const char *area, const struct digest *key, int *fd,
                struct error *error)
{
    auto_free char *path = text_format(FOLDER_CACHE "/%s/%s", area, digest_hex(key).text);
    *fd = openat(store_fd(store), path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0 && errno == ENOENT)
        return true;
    if (*fd < 0 || !lease_take(*fd)) {
        close_fd(fd);
        return fail_errno(error, "cannot open %s/%s", store_path(store), path);
    }
    note_use(*fd);
    return true;
}

/* The lease comes before the name, so that `gc` never sees the file unused. */
static bool give_name(struct store *store, int fd, const char *path)
{
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", fd);
    return fsync(fd) == 0 && lease_take(fd) &&
           (linkat(AT_FDCWD, source, store_fd(store), path, AT_SYMLINK_FOLLOW) == 0 ||
            errno == EEXIST);
}

/* A file system without O_TMPFILE cannot give a name back to a file that has lost it. */
static bool name_a_copy(struct store *store, int *fd, const char *path, struct error *error)
{
    auto_scratch struct scratch scratch = {0};
    if (!store_scratch(store, &scratch, error))
        return false;
    struct stat status;
    auto_close int copy = openat(scratch.lease, "copy", O_RDWR | O_CREAT | O_CLOEXEC, 0400);
    if (copy < 0 || fstat(*fd, &status) < 0 || !copy_sparse(*fd, copy) ||
        futimens(copy, (struct timespec[]){status.st_atim, status.st_mtim}) < 0 ||
        !give_name(store, copy, path))
        return fail_store_write(store, error);
    close_fd(fd);
    *fd = take_fd(&copy);
    return true;
}

bool cache_publish(struct store *store, const char *area, const struct digest *key, int *fd,
                   struct error *error)
{
    auto_free char *folder = text_format(FOLDER_CACHE "/%s", area);
    auto_free char *path = text_format("%s/%s", folder, digest_hex(key).text);
    if (!folder_make(store_fd(store), folder, 0700, error))
        return false;
    fchmod(*fd, 0400);

    /* Another process's file, which was there first, may be evicted before it is opened. */
    int published = -1;
    while (published < 0) {
        if (!give_name(store, *fd, path)) {
            if (errno != ENOENT && errno != EXDEV)
                return fail_store_write(store, error);
            if (!name_a_copy(store, fd, path, error))
                return false;
        }
        if (!cache_open(store, area, key, &published, error))
            return false;
    }
    close_fd(fd);
    *fd = published;
    return true;
}
