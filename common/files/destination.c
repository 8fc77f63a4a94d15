#include "common/files/destination.h"

#include <stdio.h>
#include <sys/stat.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/io.h"

static int open_through(const char *path)
{
    if (text_equal(path, "-"))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

/* With no name if the file system can do that, so that a kill leaves nothing. */
static int open_beside(struct destination *destination)
{
    auto_free char *folder = path_parent(destination->path);
    int fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
    if (fd >= 0)
        return fd;
    destination->temporary = text_format("%s/.hardtack-%d.partial", folder, gettid());
    unlink(destination->temporary);
    return open(destination->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

bool destination_open(const char *path, struct destination *destination, struct error *error)
{
    struct stat status;
    *destination = (struct destination){.path = path};
    destination->is_through =
        text_equal(path, "-") || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode));
    destination->fd = destination->is_through ? open_through(path) : open_beside(destination);
    if (destination->fd < 0 || fstat(destination->fd, &status) < 0)
        return fail_errno(error, "cannot write %s", path);
    destination->is_new = S_ISREG(status.st_mode) && status.st_size == 0 &&
                          !(fcntl(destination->fd, F_GETFL) & O_APPEND);
    return true;
}

bool destination_copy(struct destination *destination, int from, uint64_t size, struct error *error)
{
    auto_free char *piece = allocate(MIB);
    bool copied = !destination->is_new || copy_sparse(from, destination->fd);
    for (uint64_t offset = 0; copied && !destination->is_new && offset < size; offset += MIB) {
        size_t part = smaller(MIB, size - offset);
        copied =
            read_exactly_at(from, piece, part, offset) && write_all(destination->fd, piece, part);
    }
    return copied || fail_errno(error, "cannot write %s", destination->path);
}

bool destination_finish(struct destination *destination, struct error *error)
{
    const char *path = destination->path;
    return destination->is_through ||
           (fsync(destination->fd) == 0 &&
            (destination->temporary ? rename(destination->temporary, path) == 0
                                    : fd_link_over(destination->fd, AT_FDCWD, path))) ||
           fail_errno(error, "cannot write %s", path);
}

void destination_clear(struct destination *destination)
{
    if (destination->path)
        close_fd(&destination->fd);
    if (destination->temporary)
        unlink(destination->temporary);
    free(take_pointer(destination->temporary));
}
