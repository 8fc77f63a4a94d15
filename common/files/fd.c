#include "common/files/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/random.h"

/* A rename anywhere on the host, during a look-up through "..", is EAGAIN. So is another's lease.
 */
#define LOOKUP_TRIES 1000

bool fd_link(int fd, int at, const char *path)
{
    return linkat(AT_FDCWD, fd_path(fd).text, at, path, AT_SYMLINK_FOLLOW) == 0;
}

bool fd_link_over(int fd, int at, const char *path)
{
    const char *slash = strrchr(path, '/');
    uint64_t number = 0;
    char beside[PATH_MAX + NAME_MAX];
    random_fill(&number, sizeof number);
    snprintf(beside, sizeof beside, "%.*s.hardtack-%" PRIx64, slash ? (int)(slash + 1 - path) : 0,
             path, number);
    if (!fd_link(fd, at, beside))
        return false;
    if (renameat(at, beside, at, path) == 0)
        return true;
    int code = errno;
    unlinkat(at, beside, 0);
    errno = code;
    return false;
}

int reopen(int fd, int flags)
{
    return open(fd_path(fd).text, flags | O_CLOEXEC);
}

static int open_confined(int folder, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = (uint64_t)(flags | O_CLOEXEC),
                           .resolve = resolve | RESOLVE_NO_MAGICLINKS};
    for (int tries = 1;; tries++) {
        long fd = syscall(SYS_openat2, folder, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || tries == LOOKUP_TRIES)
            return (int)fd;
    }
}

int open_beneath(int folder, const char *path, int flags)
{
    return open_confined(folder, path, flags, RESOLVE_BENEATH);
}

int open_in_root(int folder, const char *path, int flags)
{
    return open_confined(folder, path, flags, RESOLVE_IN_ROOT);
}

int open_without_links(const char *path, int flags)
{
    return open_confined(AT_FDCWD, path, flags, RESOLVE_NO_SYMLINKS);
}

struct sockaddr_un socket_address_in(int folder, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", fd_path(folder).text, name);
    return address;
}

static void close_below(int first, int end)
{
    if (first == end || close_range((unsigned)first, (unsigned)end - 1, 0) == 0)
        return;
    /* An older container runtime's seccomp filter refuses that call. */
    for (int fd = first, limit = getdtablesize(); fd < end && fd < limit; fd++)
        close(fd);
}

void close_all_but(const int *kept, size_t count)
{
    for (int first = STDERR_FILENO + 1;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++) {
            if (kept[i] >= first && kept[i] < next)
                next = kept[i];
        }
        close_below(first, next);
        if (next == INT_MAX)
            return;
        first = next + 1;
    }
}
