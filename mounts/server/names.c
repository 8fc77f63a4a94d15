/* Making, moving and removing the names in folders. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "mounts/server/protected.h"
#include "mounts/server/requests.h"

/* A name that is to be made or removed. */
struct place {
    char *path;
    int folder;
    const char *name;
};

static void place_clear(struct place *place)
{
    close_fd(&place->folder);
    free(place->path);
}

#define auto_place CLEANUP(place_clear)
#define PLACE_INIT                                                                                 \
    {                                                                                              \
        NULL, -1, NULL                                                                             \
    }

static bool take_place(struct exchange *exchange, const struct node *folder, struct place *place)
{
    errno = folder ? EPERM : EBADF;
    if (!folder || text_equal(folder->path, ROOT_PATH) ||
        !(place->path = take_path(exchange, folder->path)))
        return false;
    errno = ENAMETOOLONG;
    place->name = path_name(place->path);
    return strlen(place->path) < PATH_MAX && may_change(place->path) &&
           (place->folder = place_open(place->path)) >= 0;
}

struct maker {
    const struct node *folder;
    struct owner owner;
    mode_t mode;
};

static struct maker take_maker(struct exchange *exchange, size_t mode_size)
{
    struct maker maker = {take_node(exchange)};
    maker.owner.user = (uint32_t)reader_number(&exchange->request, 4);
    maker.owner.group = (uint32_t)reader_number(&exchange->request, 4);
    maker.mode = (uint16_t)reader_number(&exchange->request, mode_size);
    return maker;
}

static struct node *add_made(struct exchange *exchange, const struct maker *maker,
                             const struct place *place)
{
    owner_change(-1, place->path, maker->owner);
    return reply_add_node(exchange, place->path);
}

bool answer_create(struct exchange *exchange)
{
    struct maker maker = take_maker(exchange, 8);
    int access = (reader_number(&exchange->request, 4) & O_ACCMODE) == O_RDONLY ? O_RDONLY : O_RDWR;
    auto_place struct place place = PLACE_INIT;
    if (!take_place(exchange, maker.folder, &place))
        return false;
    auto_close int fd = openat(place.folder, place.name, access | O_CREAT | O_EXCL | O_CLOEXEC,
                               maker.mode & MODE_BITS);
    struct node *node = fd >= 0 ? add_made(exchange, &maker, &place) : NULL;
    errno = node ? ESTALE : errno;
    return node && S_ISREG(node->type) &&
           reply_add_opened(exchange, node, take_fd(&fd), access == O_RDWR);
}

bool answer_make_folder(struct exchange *exchange)
{
    struct maker maker = take_maker(exchange, 8);
    auto_place struct place place = PLACE_INIT;
    return take_place(exchange, maker.folder, &place) &&
           mkdirat(place.folder, place.name, maker.mode & MODE_BITS) == 0 &&
           add_made(exchange, &maker, &place);
}

bool answer_make_special(struct exchange *exchange)
{
    struct maker maker = take_maker(exchange, 8);
    mode_t type = maker.mode & S_IFMT ?: S_IFREG;
    auto_place struct place place = PLACE_INIT;
    reader_bytes(&exchange->request, 8);
    errno = EPERM;
    return (S_ISREG(type) || (!exchange->is_gvisor && (S_ISFIFO(type) || S_ISSOCK(type)))) &&
           take_place(exchange, maker.folder, &place) &&
           mknodat(place.folder, place.name, type | (maker.mode & MODE_BITS), 0) == 0 &&
           add_made(exchange, &maker, &place);
}

bool answer_make_symlink(struct exchange *exchange)
{
    struct maker maker = take_maker(exchange, 0);
    auto_place struct place place = PLACE_INIT;
    auto_free char *target =
        take_place(exchange, maker.folder, &place) ? take_text(exchange) : NULL;
    return target && symlinkat(target, place.folder, place.name) == 0 &&
           reply_add_node(exchange, place.path);
}

/* One more name would keep a device or a setuid program after the host has removed its own. */
bool answer_make_link(struct exchange *exchange)
{
    const struct node *folder = take_node(exchange);
    const struct node *file = take_node(exchange);
    auto_place struct place place = PLACE_INIT;
    auto_close int from = file ? place_open(file->path) : -1;
    struct stat status;
    if (from < 0 || !may_change(file->path) || !take_place(exchange, folder, &place) ||
        fstatat(from, path_name(file->path), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    errno = EPERM;
    return !(status.st_mode & (S_ISUID | S_ISGID)) && !S_ISCHR(status.st_mode) &&
           !S_ISBLK(status.st_mode) &&
           linkat(from, path_name(file->path), place.folder, place.name, 0) == 0 &&
           reply_add_node(exchange, place.path);
}

bool answer_read_link(struct exchange *exchange)
{
    const struct node *node = take_node(exchange);
    auto_close int folder = node ? place_open(node->path) : -1;
    auto_free char *target = folder >= 0 ? link_read(folder, path_name(node->path)) : NULL;
    if (!target)
        return false;
    buffer_add_number(exchange->reply, strlen(target), 2);
    buffer_add_text(exchange->reply, target);
    return true;
}

bool answer_remove(struct exchange *exchange)
{
    const struct node *folder = take_node(exchange);
    int flags = (int)(reader_number(&exchange->request, 4) & AT_REMOVEDIR);
    auto_place struct place place = PLACE_INIT;
    if (!take_place(exchange, folder, &place))
        return false;
    if (unlinkat(place.folder, place.name, flags) < 0)
        return false;
    nodes_move(place.path, NULL, false);
    return true;
}

bool answer_rename(struct exchange *exchange)
{
    const struct node *old_folder = take_node(exchange);
    const struct node *new_folder = take_node(exchange);
    auto_place struct place from = PLACE_INIT;
    auto_place struct place to = PLACE_INIT;
    if (!take_place(exchange, old_folder, &from) || !take_place(exchange, new_folder, &to) ||
        !may_move(from.path) || !may_move(to.path))
        return false;
    unsigned flags = (unsigned)reader_number(&exchange->request, 4);
    /* A whiteout is a device. */
    errno = EINVAL;
    if ((flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE)) ||
        renameat2(from.folder, from.name, to.folder, to.name, flags) < 0)
        return false;
    nodes_move(from.path, to.path, flags & RENAME_EXCHANGE);
    return true;
}
