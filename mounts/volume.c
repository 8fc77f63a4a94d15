#include "mounts/volume.h"

#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "common/base/text.h"
#include "common/confine/user_namespace.h"
#include "common/files/file.h"

#define VOLUMES "volumes"
/* Only among volumes that hosts share. */
#define SHARED_SCRATCH ".scratch"
#define SHARED_SCRATCH_SECONDS (24 * 3600)
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static bool is_name(const char *name)
{
    size_t size = strlen(name);
    return size > 0 && size <= VOLUME_NAME_MAX && name[0] != '.' &&
           strspn(name, NAME_CHARACTERS) == size;
}

bool volume_check_name(const char *name, struct error *error)
{
    return is_name(name) ||
           fail_as(error, ERROR_USAGE,
                   "'%s' cannot name a volume: use up to %d letters, digits, _, - and inner dots",
                   name, VOLUME_NAME_MAX);
}

char *volume_path(const struct store *store, const char *name)
{
    return text_format("%s/" VOLUMES "/%s", store_path(store), name);
}

bool volume_exists(const struct store *store, const char *name)
{
    auto_free char *path = volume_path(store, name);
    return is_name(name) && access(path, F_OK) == 0;
}

bool volumes_list(const struct store *store, struct list *names, struct error *error)
{
    auto_list struct list all = {0};
    if (faccessat(store_fd(store), VOLUMES, F_OK, 0) == 0 &&
        !folder_list(store_fd(store), VOLUMES, &all, error))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        if (is_name(all.items[i]))
            list_add(names, all.items[i]);
    }
    return true;
}

uint64_t volumes_measure(const struct store *store)
{
    auto_list struct list names = {0};
    auto_error struct error ignored = {0};
    uint64_t bytes = 0;
    volumes_list(store, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *path = volume_path(store, names.items[i]);
        bytes += tree_measure_mapped(AT_FDCWD, path);
    }
    return bytes;
}

bool volumes_keep_in(struct store *store, const char *shared, const char *part, struct error *error)
{
    auto_free char *target = text_format("%s/%s", shared, part);
    auto_free char *present = link_read(store_fd(store), VOLUMES);
    if (text_equal(present, target))
        return true;
    if (shared[0] != '/')
        return fail_as(error, ERROR_USAGE, "'%s' is not an absolute path", shared);
    /* It is not made, as it would then be this host's alone. */
    auto_close int folder = open(shared, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return fail_errno(error, "cannot open %s", shared);
    auto_free char *scratch = text_format("%s/" SHARED_SCRATCH, part);
    if (!folder_make(folder, scratch, 0700, error) || !folder_sync(folder, part, error))
        return false;
    if (symlinkat(target, store_fd(store), VOLUMES) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot link the store to %s", target);
    auto_free char *made = link_read(store_fd(store), VOLUMES);
    return text_equal(made, target) ||
           fail_as(error, ERROR_USAGE, "the store has other volumes than those of %s", target);
}

/* A lock on a folder may not reach other hosts, so age tells whose owner has died. */
static void sweep_shared(int folder)
{
    auto_list struct list names = {0};
    auto_error struct error ignored = {0};
    folder_list(folder, ".", &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        if (fstatat(folder, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime + SHARED_SCRATCH_SECONDS < time(NULL))
            tree_remove_mapped(folder, names.items[i], &ignored);
    }
}

bool volumes_scratch(struct store *store, struct scratch *scratch, struct error *error)
{
    auto_close int shared =
        openat(store_fd(store), VOLUMES "/" SHARED_SCRATCH, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (shared < 0)
        return store_scratch(store, scratch, error);
    sweep_shared(shared);
    auto_free char *path = volume_path(store, SHARED_SCRATCH "/XXXXXX");
    if (!mkdtemp(path) || (scratch->lease = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_errno(error, "cannot write to the volumes' file system");
    scratch->path = take_pointer(path);
    return true;
}

bool volume_create(struct store *store, const char *name, bool *is_new, struct error *error)
{
    auto_free char *path = volume_path(store, name);
    if (!volume_check_name(name, error) || !folder_make(store_fd(store), VOLUMES, 0700, error))
        return false;
    bool made = mkdir(path, 0755) == 0;
    if (is_new)
        *is_new = made;
    if (!made)
        return errno == EEXIST || fail_errno(error, "cannot make the volume %s", name);
    return (chmod(path, 0755) == 0 || fail_errno(error, "cannot make the volume %s", name)) &&
           folder_sync(store_fd(store), VOLUMES, error) && folder_sync(store_fd(store), ".", error);
}

/* A lock of the guest's does not reach the host. */
static bool lock(const struct store *store, const char *name, int how, int *fd, struct error *error)
{
    auto_free char *path = volume_path(store, name);
    struct stat locked;
    struct stat named;
    /* A guest can take its owner's rights away, and only they could give them back. */
    if (is_name(name) && faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) < 0 &&
        stat(path, &named) == 0)
        chmod(path, named.st_mode | S_IRWXU);
    errno = ENOENT;
    if (is_name(name) && (*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 &&
        TEMP_FAILURE_RETRY(flock(*fd, how)) == 0 && fstat(*fd, &locked) == 0 &&
        stat(path, &named) == 0 && (errno = ENOENT, locked.st_ino == named.st_ino))
        return true;
    if (errno == ENOENT)
        return fail_as(error, ERROR_NOT_FOUND, "there is no volume named '%s'", name);
    if (errno != EWOULDBLOCK)
        return fail_errno(error, "cannot open the volume %s", name);
    error_set(error, ERROR_FAILURE, "the volume %s is in use", name);
    error->code = EBUSY;
    return false;
}

bool volume_open(const struct store *store, const char *name, int *fd, struct error *error)
{
    return lock(store, name, LOCK_SH, fd, error);
}

/* It goes at once, and `gc` clears up what a kill leaves. Its owner may have no right to a folder
 * that a guest made. */
bool volume_remove(struct store *store, const char *name, struct error *error)
{
    auto_free char *path = volume_path(store, name);
    auto_scratch struct scratch scratch = {.lease = -1};
    auto_close int fd = -1;
    return lock(store, name, LOCK_EX | LOCK_NB, &fd, error) &&
           volumes_scratch(store, &scratch, error) &&
           ((fchmod(fd, 0700) == 0 && renameat(AT_FDCWD, path, scratch.lease, name) == 0) ||
            fail_errno(error, "cannot remove the volume %s", name)) &&
           folder_sync(store_fd(store), VOLUMES, error) &&
           tree_remove_mapped(scratch.lease, name, error);
}
