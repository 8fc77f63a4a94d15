#include "common/fd.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

bool fd_link(int fd, int at, const char *path)
{
    return linkat(AT_FDCWD, fd_path(fd).text, at, path, AT_SYMLINK_FOLLOW) == 0;
}

int reopen(int fd, int flags)
{
    return open(fd_path(fd).text, flags | O_CLOEXEC);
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
