#include "common/files/file.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/descent.h"
#include "common/files/fd.h"
#include "common/files/io.h"

bool file_read(int at, const char *path, size_t limit, struct buffer *contents, struct error *error)
{
    auto_close int fd = openat(at, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0 && read_to_end(fd, limit, contents))
        return true;
    if (errno == EFBIG)
        return fail(error, "%s is larger than the limit of %zu bytes", path, limit);
    return fail_errno(error, "cannot read %s", path);
}

bool file_replace(int at, const char *path, const void *data, size_t size, mode_t mode,
                  struct error *error)
{
    auto_free char *parent = path_parent(path);
    auto_free char *temporary = text_format("%s/.%d.partial", parent, gettid());
    unlinkat(at, temporary, 0);
    auto_close int fd = openat(at, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 || !write_all(fd, data, size) || fsync(fd) < 0 ||
        renameat(at, temporary, at, path) < 0) {
        error_set_errno(error, "cannot write %s", path);
        unlinkat(at, temporary, 0);
        return false;
    }
    return folder_sync(at, parent, error);
}

bool file_write_setting(int at, const char *path, const char *text)
{
    auto_close int fd = openat(at, path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

char *link_read(int at, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(at, path, target, sizeof target);
    return length < 0 ? NULL : text_copy_span(target, (size_t)length);
}

bool folder_make(int at, const char *path, mode_t mode, struct error *error)
{
    int result = mkdirat(at, path, mode);
    if (result < 0 && errno == ENOENT) {
        auto_free char *parent = path_parent(path);
        if (!text_equal(parent, path) && !folder_make(at, parent, mode, error))
            return false;
        result = mkdirat(at, path, mode);
    }
    return result == 0 || errno == EEXIST || fail_errno(error, "cannot make the folder %s", path);
}

bool folder_list(int at, const char *path, struct list *names, struct error *error)
{
    auto_close int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return fail_errno(error, "cannot list %s", path);
    take_fd(&fd);

    for (struct dirent *entry; errno = 0, (entry = readdir(folder));) {
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            list_add(names, entry->d_name);
    }
    bool whole = errno == 0 || fail_errno(error, "cannot list %s", path);
    closedir(folder);
    list_sort(names);
    return whole;
}

bool folder_sync(int at, const char *path, struct error *error)
{
    auto_close int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot sync %s", path);
}

static bool remove_or_enter(int at, const char *path, struct descent *descent, struct error *error)
{
    if (unlinkat(at, path, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return fail_errno(error, "cannot remove %s", path);
    /* An empty one need not be open to this user. */
    if (unlinkat(at, path, AT_REMOVEDIR) == 0)
        return true;

    auto_close int folder = openat(at, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT || fail_errno(error, "cannot remove %s", path);
    if (faccessat(folder, ".", R_OK | W_OK | X_OK, AT_EACCESS) < 0)
        (void)!chmod(fd_path(folder).text, 0700); /* the name may be a link by now */
    return descent_enter(descent, &folder, error) || fail_context(error, "in %s", path);
}

static bool remove_empty(int at, const char *path, struct error *error)
{
    return unlinkat(at, path, AT_REMOVEDIR) == 0 || errno == ENOENT ||
           fail_errno(error, "cannot remove %s", path);
}

bool tree_remove(int at, const char *path, struct error *error)
{
    auto_descent struct descent descent = {0};
    if (!remove_or_enter(at, path, &descent, error))
        return false;
    while (descent.depth > 0) {
        const char *name = descent_next(&descent);
        if (!(name ? remove_or_enter(descent_folder(&descent), name, &descent, error)
                   : descent_leave(&descent, error)))
            return fail_context(error, "in %s", path);
        if (!name && descent.depth == 0)
            return remove_empty(at, path, error);
        if (!name && !remove_empty(descent_folder(&descent), descent_name(&descent), error))
            return fail_context(error, "in %s", path);
    }
    return true;
}

char *path_parent(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    while (length > 1 && path[length - 1] == '/')
        length--;
    return length > 0 ? text_copy_span(path, length) : text_copy_span(".", 1);
}

void path_drop_end_slashes(char *path)
{
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_after_home(const char *path)
{
    return path[0] == '~' && (path[1] == '\0' || path[1] == '/') ? path + 1 : NULL;
}
