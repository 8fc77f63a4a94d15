/* Reading and changing what a node stands for. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "mounts/server/protected.h"
#include "mounts/server/requests.h"

bool answer_status(struct exchange *exchange)
{
    const struct node *node = take_node(exchange);
    struct statx status;
    if (!node || !node_status(node, &status))
        return false;
    buffer_add(exchange->reply, &status, STATUS_SIZE);
    return true;
}

static struct timespec take_time(struct exchange *exchange, bool is_wanted)
{
    time_t seconds = (time_t)reader_number(&exchange->request, 8);
    long rest = (long)reader_number(&exchange->request, 8);
    return (struct timespec){seconds, is_wanted ? rest : UTIME_OMIT};
}

bool answer_change(struct exchange *exchange)
{
    struct reader *request = &exchange->request;
    const struct node *node = take_node(exchange);
    uint64_t mask = reader_number(request, 4);
    mode_t mode = reader_number(request, 4) & MODE_BITS;
    uint32_t user = (uint32_t)reader_number(request, 4);
    uint32_t group = (uint32_t)reader_number(request, 4);
    off_t size = (off_t)reader_number(request, 8);
    struct timespec times[2] = {take_time(exchange, mask & STATX_ATIME)};
    times[1] = take_time(exchange, mask & STATX_MTIME);
    struct statx status;
    if (!node || !may_change(node->path) || !node_status(node, &status))
        return false;
    struct owner owner = {mask & STATX_UID ? user : NO_ID, mask & STATX_GID ? group : NO_ID};
    buffer_add_number(exchange->reply, 0, 8);
    if (text_equal(node->path, ROOT_PATH)) {
        owner_show_as((struct owner){mask & STATX_UID ? user : 0, mask & STATX_GID ? group : 0});
        return true;
    }
    int fd = node_file(node);
    auto_close int folder = fd < 0 ? place_open(node->path) : -1;
    auto_close int writer = mask & STATX_SIZE ? open_to_resize(node) : -1;
    const char *name = folder >= 0 ? path_name(node->path) : "";
    if ((fd < 0 && folder < 0) ||
        ((mask & STATX_SIZE) && (writer < 0 || ftruncate(writer, size) < 0)))
        return false;
    if (mask & (STATX_UID | STATX_GID))
        owner_change(fd, node->path, owner);
    return (!(mask & STATX_MODE) || S_ISLNK(node->type) ||
            (fd >= 0 ? fchmod(fd, mode) : fchmodat(folder, name, mode, 0)) == 0) &&
           (!(mask & (STATX_ATIME | STATX_MTIME)) ||
            (fd >= 0 ? futimens(fd, times) : utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW)) ==
                0);
}

bool answer_sync(struct exchange *exchange)
{
    for (size_t count = reader_number(&exchange->request, 2); count > 0; count--) {
        const struct node *node = take_node(exchange);
        if (!node)
            return false;
        auto_close int folder = S_ISDIR(node->type) ? node_open(node, O_DIRECTORY) : -1;
        int fd = folder >= 0 ? folder : node_file(node);
        if (fd >= 0 && fsync(fd) < 0)
            return false;
    }
    return true;
}

static int take_file(struct exchange *exchange)
{
    const struct node *node = take_node(exchange);
    return node ? node_file(node) : -1;
}

bool answer_write(struct exchange *exchange)
{
    uint64_t offset = reader_number(&exchange->request, 8);
    int fd = take_file(exchange);
    size_t size = reader_number(&exchange->request, 4);
    const struct iovec bytes = {(void *)reader_bytes(&exchange->request, size), size};
    ssize_t written = fd < 0 || !bytes.iov_base ? -1
                      : offset == OFFSET_APPEND ? pwritev2(fd, &bytes, 1, 0, RWF_APPEND)
                                                : pwrite(fd, bytes.iov_base, size, (off_t)offset);
    buffer_add_number(exchange->reply, (uint64_t)written, 8);
    return written >= 0;
}

bool answer_read(struct exchange *exchange)
{
    off_t offset = (off_t)reader_number(&exchange->request, 8);
    int fd = take_file(exchange);
    int64_t count = -1;
    size_t size = smaller(reader_number(&exchange->request, 4), MESSAGE_SIZE_MAX - sizeof count);
    char *room = buffer_reserve(exchange->reply, sizeof count + size);
    if (fd < 0 || (count = pread(fd, room + sizeof count, size, offset)) < 0)
        return false;
    memcpy(room, &count, sizeof count);
    buffer_commit(exchange->reply, sizeof count + (size_t)count);
    return true;
}

bool answer_allocate(struct exchange *exchange)
{
    int fd = take_file(exchange);
    int mode = (int)reader_number(&exchange->request, 8);
    off_t offset = (off_t)reader_number(&exchange->request, 8);
    off_t size = (off_t)reader_number(&exchange->request, 8);
    return fd >= 0 && fallocate(fd, mode, offset, size) == 0;
}

bool answer_space(struct exchange *exchange)
{
    const struct node *node = take_node(exchange);
    auto_close int fd = node ? node_open(node, O_PATH) : -1;
    struct statfs space;
    if (!node || fstatfs(fd >= 0 ? fd : node_file(node), &space) < 0)
        return false;
    const uint64_t figures[] = {(uint64_t)space.f_type, (uint64_t)space.f_bsize,  space.f_blocks,
                                space.f_bfree,          space.f_bavail,           space.f_files,
                                space.f_ffree,          (uint64_t)space.f_namelen};
    buffer_add(exchange->reply, figures, sizeof figures);
    return true;
}

bool answer_list(struct exchange *exchange)
{
    static _Alignas(struct dirent64) char entries[LIST_SIZE_MAX];
    struct node *node = take_node(exchange);
    if (!node || !S_ISDIR(node->type))
        return false;
    if ((int32_t)reader_number(&exchange->request, 4) < 0) {
        close_fd(&node->fd);
        if ((node->fd = node_open(node, O_DIRECTORY)) < 0)
            return false;
    }
    ssize_t size = node->fd >= 0 ? getdents64(node->fd, entries, sizeof entries) : 0;
    if (size <= 0)
        close_fd(&node->fd);
    size_t head = exchange->reply->size;
    uint16_t count = 0;
    buffer_add_number(exchange->reply, 0, sizeof count);
    for (ssize_t done = 0; done < size; count++) {
        const struct dirent64 *entry = (const void *)(entries + done);
        buffer_add_number(exchange->reply, entry->d_ino, 8);
        buffer_add_number(exchange->reply, 0, 8);
        buffer_add_number(exchange->reply, (uint64_t)entry->d_off, 8);
        buffer_add_number(exchange->reply, entry->d_type, 1);
        buffer_add_number(exchange->reply, strlen(entry->d_name), 2);
        buffer_add_text(exchange->reply, entry->d_name);
        done += entry->d_reclen;
    }
    memcpy(exchange->reply->data + head, &count, sizeof count);
    return size >= 0;
}
