/* Opening files. */
#include <fcntl.h>
#include <sys/xattr.h>

#include "common/base/cleanup.h"
#include "mounts/server/protected.h"
#include "mounts/server/requests.h"

/* Linux takes a program's privileges at a write, but not at a write through a mapping. */
static bool disarm(int fd, mode_t mode)
{
    if (fgetxattr(fd, "security.capability", NULL, 0) >= 0) {
        errno = EPERM;
        return false;
    }
    return !(mode & (S_ISUID | S_ISGID)) || fchmod(fd, mode & MODE_BITS) == 0;
}

int open_regular(const struct node *node, bool writes)
{
    if (writes && !may_change(node->path))
        return -1;
    errno = EPERM;
    auto_close int fd = S_ISREG(node->type) ? node_open(node, writes ? O_RDWR : O_RDONLY) : -1;
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = ESTALE;
    return S_ISREG(status.st_mode) && (!writes || disarm(fd, status.st_mode)) ? take_fd(&fd) : -1;
}

/* The same, unless the node stands for a file that is open. */
static int open_file(const struct node *node, bool writes)
{
    int before = node_file(node);
    if (before >= 0 && (!writes || (fcntl(before, F_GETFL) & O_ACCMODE) == O_RDWR))
        return fcntl(before, F_DUPFD_CLOEXEC, 0);
    auto_close int fd = open_regular(node, writes);
    if (before < 0 || fd < 0 || is_same_file(before, fd))
        return take_fd(&fd);
    errno = ESTALE;
    return -1;
}

/* gVisor does not say which open file it means, and the name may be another file's by now. */
int open_to_resize(const struct node *node)
{
    const struct node *writer = node->opened;
    while (writer && !writer->writes)
        writer = writer->earlier;
    errno = ESTALE;
    return !writer          ? open_file(node, true)
           : writer->fd < 0 ? -1
                            : fcntl(writer->fd, F_DUPFD_CLOEXEC, 0);
}

bool reply_add_opened(struct exchange *exchange, struct node *node, int fd, bool writes)
{
    struct node *opened = nodes_add(node->path, node->type, fd);
    if (!opened)
        return false;
    opened->opening = node;
    opened->earlier = node->opened;
    opened->writes = writes;
    node->opened = opened;
    buffer_add_number(exchange->reply, opened->id, 8);
    exchange->lent = exchange->is_gvisor ? fd : -1;
    return true;
}

bool answer_open(struct exchange *exchange)
{
    struct node *node = take_node(exchange);
    uint64_t flags = reader_number(&exchange->request, 4);
    bool writes = flags & (O_ACCMODE | O_TRUNC);
    if (!node)
        return false;
    /* A folder is opened anew for each listing. */
    if (S_ISDIR(node->type) || (!node->path && node_file(node) < 0))
        return reply_add_opened(exchange, node, -1, false);
    auto_close int fd = open_file(node, writes);
    return fd >= 0 && (!(flags & O_TRUNC) || ftruncate(fd, 0) == 0) &&
           reply_add_opened(exchange, node, take_fd(&fd), writes);
}

int nameless_file(mode_t mode)
{
    return open(ROOT_PATH, O_TMPFILE | O_RDWR | O_CLOEXEC, mode & MODE_BITS);
}

bool answer_stand_in(struct exchange *exchange)
{
    int fd = nameless_file((mode_t)reader_number(&exchange->request, 4));
    struct node *node = fd >= 0 ? nodes_add(NULL, S_IFREG, fd) : NULL;
    return node && reply_add_stand_in(exchange, node);
}
