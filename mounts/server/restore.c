#include "mounts/server/restore.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/files/path.h"

/* Of the open files that the host has removed, this many bytes are saved. */
#define NAMELESS_BYTES_MAX (256 * MIB)
#define NO_COPY UINT64_MAX

/* The saved file has the usual owner, and then each of these before its path and its copy. */
struct record {
    uint64_t opened; /* when, for an open file; 0 for a name */
    uint64_t inode;
    struct statx_timestamp birth;
    uint64_t copy_size;
    uint32_t mode;
    uint32_t path_size;
};

struct held {
    struct record record;
    char *path;
    int copy;
};

static struct held *held; /* by path, and then in the order of opening, which gVisor repeats */
static size_t held_count;
static bool is_restoring;
static bool lacks_mounts;
static uint64_t made; /* the node that gVisor will walk to next */

static bool save_node(int fd, const struct node *node, uint64_t *room)
{
    struct statx status = {.stx_mode = node->type};
    bool is_open = node->opening;
    if (!node->path || text_equal(node->path, ROOT_PATH) ||
        (is_open ? !S_ISREG(node->type) : node->number == 0))
        return true;
    bool is_copied = is_open && status_read(node->fd, NULL, &status) && status.stx_nlink == 0 &&
                     status.stx_size <= *room;
    struct record record = {is_open ? node->id : 0, status.stx_ino,
                            status.stx_btime,       is_copied ? status.stx_size : NO_COPY,
                            status.stx_mode,        (uint32_t)strlen(node->path)};
    if (!write_all(fd, &record, sizeof record) || !write_all(fd, node->path, record.path_size))
        return false;
    *room -= is_copied ? status.stx_size : 0;
    return !is_copied ||
           (copy_range(node->fd, 0, fd, (uint64_t)lseek(fd, 0, SEEK_CUR), record.copy_size) &&
            lseek(fd, 0, SEEK_END) >= 0);
}

bool restore_save(int fd)
{
    uint64_t room = NAMELESS_BYTES_MAX;
    struct owner owner = owner_usual();
    bool saved = write_all(fd, &owner, sizeof owner);
    for (size_t i = 0; saved && nodes_at(i); i++)
        saved = save_node(fd, nodes_at(i), &room);
    return saved;
}

bool restore_fits_in_guest(void)
{
    uint64_t total = 0;
    for (size_t i = 0; nodes_at(i); i++) {
        const struct node *node = nodes_at(i);
        uint64_t size = 0;
        if (node->opening && !node->path && size_of_fd(node->fd, &size))
            total += smaller(size, NAMELESS_IN_GUEST_MAX + 1);
    }
    errno = EFBIG;
    return total <= NAMELESS_IN_GUEST_MAX;
}

bool restore_is_empty(int fd)
{
    uint64_t size = 0;
    return size_of_fd(fd, &size) && size == sizeof(struct owner);
}

static int compare(const void *first, const void *second)
{
    const struct held *one = first;
    const struct held *other = second;
    return strcmp(one->path, other->path)
               ?: (one->record.opened > other->record.opened) -
                      (one->record.opened < other->record.opened);
}

/* One that finds no room is lost, like one that was too large. */
static int load_copy(int fd, const struct record *record)
{
    uint64_t start = (uint64_t)lseek(fd, 0, SEEK_CUR);
    auto_close int copy = nameless_file(record->mode);
    lseek(fd, (off_t)record->copy_size, SEEK_CUR);
    return copy_range(fd, start, copy, 0, record->copy_size) ? take_fd(&copy) : -1;
}

bool restore_load(int fd)
{
    struct owner owner;
    if (!read_exactly(fd, &owner, sizeof owner))
        return false;
    owner_show_as(owner);
    for (struct record record; read_exactly(fd, &record, sizeof record);) {
        char path[PATH_MAX] = "";
        if (record.path_size >= sizeof path || !read_exactly(fd, path, record.path_size))
            return false;
        /* A sandbox that has moved brings this file from elsewhere. */
        if (!text_starts_with(path, ROOT_PATH "/") || path_climbs_out(path))
            return errno = EBADMSG, false;
        *ARRAY_APPEND(held, held_count) = (struct held){
            record, text_copy(path), record.copy_size == NO_COPY ? -1 : load_copy(fd, &record)};
    }
    if (held)
        qsort(held, held_count, sizeof *held, compare);
    lacks_mounts = lstat(ROOT_PATH "/0", &(struct stat){0}) < 0;
    return is_restoring = true;
}

bool restore_lacks_mounts(void)
{
    return lacks_mounts;
}

static struct held *find_name(const char *path)
{
    const struct held wanted = {.path = (char *)path};
    return path && held ? bsearch(&wanted, held, held_count, sizeof *held, compare) : NULL;
}

/* Of a file's hard links, gVisor walks any one, and only one of them was saved. */
static const char *saved_link_of(const char *path)
{
    struct statx status;
    for (size_t i = status_read(-1, path, &status) ? 0 : held_count; i < held_count; i++) {
        if (held[i].record.opened && held[i].record.inode == status.stx_ino)
            return held[i].path;
    }
    return path;
}

static bool walk(struct exchange *exchange)
{
    const struct node *folder = take_node(exchange);
    reader_number(&exchange->request, 2);
    auto_free char *path = folder ? take_path(exchange, folder->path) : NULL;
    const struct held *name = find_name(path);
    struct node *node = nodes_find(made)
                            ?: name ? nodes_add(path, name->record.mode, -1)
                                    : nodes_add(saved_link_of(path), S_IFREG, -1);
    made = 0;
    buffer_add_number(exchange->reply, WALK_WHOLE | 1 << 8, 3);
    return node && reply_add_stand_in(exchange, node);
}

/* A file that is itself mounted is whatever has its name now. Inode numbers are reused. */
static int open_again(struct held *file, const struct node *node, bool writes)
{
    struct statx status;
    if (file->copy >= 0)
        return take_fd(&file->copy);
    auto_close int fd = open_regular(node, writes);
    return fd >= 0 && status_read(fd, NULL, &status) &&
                   (!strchr(node->path + strlen(ROOT_PATH "/"), '/') ||
                    (status.stx_ino == file->record.inode &&
                     status.stx_btime.tv_sec == file->record.birth.tv_sec &&
                     status.stx_btime.tv_nsec == file->record.birth.tv_nsec))
               ? take_fd(&fd)
               : -1;
}

static bool open_held(struct exchange *exchange)
{
    struct reader request = exchange->request;
    struct node *node = take_node(exchange);
    bool writes = reader_number(&exchange->request, 4) & O_ACCMODE;
    struct held *file = node && S_ISREG(node->type) ? find_name(node->path) : NULL;
    if (!file) {
        exchange->request = request;
        return answer_open(exchange);
    }
    do
        file++;
    while (file < held + held_count && text_equal(file->path, node->path) && !file->record.mode);
    if (file == held + held_count || !text_equal(file->path, node->path))
        return reply_add_opened(exchange, node, -1, false);
    file->record.mode = 0;
    return reply_add_opened(exchange, node, open_again(file, node, writes), writes);
}

static struct node *make(struct exchange *exchange, mode_t type)
{
    reader_bytes(&exchange->request, 16);
    mode_t mode = reader_number(&exchange->request, 2) & MODE_BITS;
    struct node *node = nodes_add(NULL, type, S_ISREG(type) ? nameless_file(mode) : -1);
    made = node ? node->id : 0;
    return node && reply_add_stand_in(exchange, node) ? node : NULL;
}

static bool make_folder(struct exchange *exchange)
{
    return make(exchange, S_IFDIR);
}

static bool make_file(struct exchange *exchange)
{
    struct node *node = make(exchange, S_IFREG);
    return node && reply_add_opened(exchange, node, fcntl(node->fd, F_DUPFD_CLOEXEC, 0), true);
}

static bool do_nothing(struct exchange *exchange)
{
    (void)exchange;
    return true;
}

/* The guest's own use of a path begins with a look at its status. */
answer *restore_answer(enum message type)
{
    static answer *const answers[] = {
        [MESSAGE_WALK] = walk,         [MESSAGE_OPEN] = open_held,
        [MESSAGE_CREATE] = make_file,  [MESSAGE_MAKE_FOLDER] = make_folder,
        [MESSAGE_REMOVE] = do_nothing,
    };
    is_restoring &= type != MESSAGE_WALK_STATUS && type != MESSAGE_STATUS;
    for (; !is_restoring && held_count > 0; held_count--) {
        free(held[held_count - 1].path);
        close_fd(&held[held_count - 1].copy);
    }
    return is_restoring && type < COUNT_OF(answers) ? answers[type] : NULL;
}
