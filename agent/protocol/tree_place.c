/*
 * Every call here takes an open folder and one name. Nothing that exists is written through: it is
 * replaced by a rename, which is also why a failure loses no older file.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "agent/protocol/tree_receiver.h"
#include "common/base/cleanup.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"

#define CREATE_FLAGS (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)

void open_entry_clear(struct open_entry *entry)
{
    close_fd(&entry->fd);
    free(entry->path);
    *entry = (struct open_entry){.fd = -1};
}

bool fail_entry(const struct tree_receiver *receiver, const struct open_entry *entry,
                struct error *error)
{
    const char *base = receiver->base_path;
    return fail_errno(error, "cannot write %s%s%s", base, text_ends_with(base, "/") ? "" : "/",
                      entry->path);
}

static int innermost(const struct tree_receiver *receiver)
{
    return receiver->depth > 0 ? receiver->folders[receiver->depth - 1].fd : receiver->base;
}

char *temporary_name(void)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    return text_format(TEMPORARY_PREFIX "%016" PRIx64, number);
}

bool is_temporary_name(const char *name)
{
    const char *number = text_after(name, TEMPORARY_PREFIX);
    return number && strspn(number, "0123456789abcdef") == 2 * sizeof(uint64_t);
}

/* An earlier copy from the same guest may have put the link there. */
static bool refuse_link(const char *path, struct error *error)
{
    error_set(error, ERROR_FAILURE, "%s is a symbolic link, and nothing is copied through one",
              path);
    return fail_hint(error, "name the place that it leads to, or remove it");
}

bool place_top(struct tree_receiver *receiver, mode_t mode, char **name, struct error *error)
{
    auto_free char *path = receiver->trusted ? realpath(receiver->destination, NULL) : NULL;
    if (!path)
        path = text_copy(receiver->destination);
    struct stat status = {0};
    bool has_slash = text_ends_with(path, "/");
    if (lstat(path, &status) < 0 && (errno != ENOENT || (has_slash && !S_ISDIR(mode))))
        return fail_errno(error, "cannot copy to %s", path);
    if (S_ISLNK(status.st_mode) && !S_ISLNK(mode))
        return refuse_link(path, error);

    if (S_ISDIR(status.st_mode)) {
        if (!receiver->top_name && !S_ISDIR(mode))
            return fail(error, "the source is not a folder");
        receiver->base_path = text_copy(path);
        *name = text_copy(receiver->top_name ? receiver->top_name : ".");
    } else {
        path_drop_end_slashes(path);
        receiver->base_path = path_parent(path);
        *name = text_copy(path_name(path));
    }
    receiver->base = open(receiver->base_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return receiver->base >= 0 || fail_errno(error, "cannot copy into %s", receiver->base_path);
}

bool place_folder(struct tree_receiver *receiver, struct open_entry *entry, struct error *error)
{
    int at = innermost(receiver);
    bool made = mkdirat(at, entry->name, S_IRWXU) == 0;
    if (!made && errno != EEXIST)
        return fail_entry(receiver, entry, error);
    int flags = O_DIRECTORY | O_CLOEXEC | (receiver->trusted ? 0 : O_NOFOLLOW);
    entry->fd = openat(at, entry->name, O_RDONLY | flags);
    struct stat status;
    if (entry->fd < 0 && errno == ENOTDIR &&
        fstatat(at, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode))
        return refuse_link(entry->path, error);
    if (entry->fd < 0)
        return fail_entry(receiver, entry, error);
    if (made)
        return true;

    /* A folder that was there keeps its mode. An earlier copy may have left it read-only. */
    if (fstat(entry->fd, &status) < 0)
        return fail_entry(receiver, entry, error);
    bool is_destination = text_equal(entry->name, ".");
    entry->mode = status.st_mode & ALLPERMS;
    entry->modified.tv_nsec = UTIME_OMIT;
    entry->sets_mode = !is_destination && (entry->mode & S_IRWXU) != S_IRWXU &&
                       fchmod(entry->fd, entry->mode | S_IRWXU) == 0;
    return true;
}

static bool set_metadata(const struct open_entry *entry)
{
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, entry->modified};
    /* Some file systems have no modes. */
    return ((!entry->sets_mode || fchmod(entry->fd, entry->mode) == 0) &&
            futimens(entry->fd, times) == 0) ||
           errno == EPERM || errno == EOPNOTSUPP;
}

bool finish_folder(struct tree_receiver *receiver, struct error *error)
{
    CLEANUP(open_entry_clear) struct open_entry folder = receiver->folders[--receiver->depth];
    return set_metadata(&folder) || fail_entry(receiver, &folder, error);
}

/* Only files and links give way. Sets errno. */
static bool can_replace(int at, const char *name, struct stat *status)
{
    if (fstatat(at, name, status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    errno = S_ISDIR(status->st_mode) ? EISDIR : EEXIST;
    return S_ISREG(status->st_mode) || S_ISLNK(status->st_mode);
}

bool place_file(struct tree_receiver *receiver, struct open_entry *entry, struct error *error)
{
    int at = innermost(receiver);
    const struct tree_writer *writer = &receiver->writer;
    if (writer->open) {
        entry->fd = writer->open(writer->context, at, entry->name, receiver->depth == 0);
    } else if ((entry->fd = openat(at, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR)) <
               0) {
        receiver->made_as = temporary_name();
        entry->fd = openat(at, receiver->made_as, CREATE_FLAGS, S_IRUSR | S_IWUSR);
    }
    return entry->fd >= 0 || fail_entry(receiver, entry, error);
}

static bool name_file(struct tree_receiver *receiver, struct error *error)
{
    struct open_entry *file = &receiver->file;
    int at = innermost(receiver);
    struct stat old;
    /* A power cut must not leave an empty file where there was a whole one. */
    if (!set_metadata(file) ||
        (can_replace(at, file->name, &old) ? fdatasync(file->fd) < 0 : errno != ENOENT))
        return fail_entry(receiver, file, error);
    if (!receiver->made_as)
        return place_link(receiver, file, fd_path(file->fd).text, error);
    return (close(take_fd(&file->fd)) == 0 &&
            renameat(at, receiver->made_as, at, file->name) == 0) ||
           fail_entry(receiver, file, error);
}

bool finish_file(struct tree_receiver *receiver, struct error *error)
{
    struct open_entry *file = &receiver->file;
    const struct tree_writer *writer = &receiver->writer;
    if ((receiver->ends_in_hole && ftruncate(file->fd, (off_t)receiver->offset) < 0) ||
        (writer->finish && !writer->finish(writer->context, file->mode, file->modified)))
        return fail_entry(receiver, file, error);
    if (!writer->finish && !name_file(receiver, error))
        return false;
    free(take_pointer(receiver->made_as));
    open_entry_clear(file);
    return true;
}

void abandon_file(struct tree_receiver *receiver)
{
    if (receiver->made_as)
        unlinkat(innermost(receiver), receiver->made_as, 0);
    free(take_pointer(receiver->made_as));
    open_entry_clear(&receiver->file);
}

/* A hard link's target is a path that this receiver made, and its folders are never replaced. */
static bool make_link(const struct tree_receiver *receiver, const struct open_entry *entry,
                      const char *target, const char *name)
{
    int at = innermost(receiver);
    if (entry == &receiver->file)
        return linkat(AT_FDCWD, target, at, name, AT_SYMLINK_FOLLOW) == 0;
    if (!S_ISLNK(entry->mode))
        return linkat(receiver->base, target, at, name, 0) == 0;
    if (symlinkat(target, at, name) < 0)
        return false;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, entry->modified};
    utimensat(at, name, times, AT_SYMLINK_NOFOLLOW);
    return true;
}

bool place_link(struct tree_receiver *receiver, const struct open_entry *entry, const char *target,
                struct error *error)
{
    if (make_link(receiver, entry, target, entry->name))
        return true;
    int at = innermost(receiver);
    struct stat old;
    if (errno != EEXIST || !can_replace(at, entry->name, &old))
        return fail_entry(receiver, entry, error);
    auto_free char *name = temporary_name();
    bool placed =
        (make_link(receiver, entry, target, name) && renameat(at, name, at, entry->name) == 0) ||
        fail_entry(receiver, entry, error);
    /* A rename between two names of one file leaves both. */
    unlinkat(at, name, 0);
    return placed;
}
