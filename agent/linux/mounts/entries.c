/* The names that the kernel knows, and the server's nodes for them. */
#include <fcntl.h>
#include <search.h>
#include <string.h>

#include "agent/linux/mounts/parts.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define CLOSED_AT_ONCE 256
#define PIECE_SIZE (256 * KIB)

struct known root_entry;
static void *by_name;
static uint32_t owner[2];
static uint64_t closed[CLOSED_AT_ONCE];
static size_t closed_count;

static int compare(const void *first, const void *second)
{
    const struct known *one = first;
    const struct known *other = second;
    return one->parent == other->parent                        ? strcmp(one->name, other->name)
           : (uintptr_t)one->parent < (uintptr_t)other->parent ? -1
                                                               : 1;
}

static void close_node(uint64_t *node, bool at_once)
{
    if (*node == 0)
        return;
    closed[closed_count++] = *node;
    *node = 0;
    if (!at_once && closed_count < CLOSED_AT_ONCE)
        return;
    struct buffer *request = request_begin();
    buffer_add_number(request, closed_count, 2);
    buffer_add(request, closed, closed_count * sizeof *closed);
    closed_count = 0;
    request_send(MESSAGE_CLOSE, &(struct reader){0});
}

struct statx status_take(struct reader *reply)
{
    struct statx status = {0};
    const void *bytes = reader_bytes(reply, STATUS_SIZE);
    if (bytes)
        memcpy(&status, bytes, STATUS_SIZE);
    return status;
}

static bool is_same_time(struct statx_timestamp one, struct statx_timestamp other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

/* A folder, or a file that is itself mounted, is whatever has its name now. Numbers are reused. */
static bool is_same(const struct known *entry, const struct statx *now)
{
    const struct statx *old = &entry->status;
    return (old->stx_mode & S_IFMT) == (now->stx_mode & S_IFMT) &&
           (S_ISDIR(now->stx_mode) || entry->parent == &root_entry ||
            (old->stx_ino == now->stx_ino && is_same_time(old->stx_btime, now->stx_btime)));
}

void entry_note(struct known *entry, const struct statx *status)
{
    entry->has_changed |= !is_same_time(entry->status.stx_ctime, status->stx_ctime);
    entry->status = *status;
}

struct known *entry_find(struct known *parent, const char *name)
{
    struct known **found = tfind(&(struct known){parent, (char *)name}, &by_name, compare);
    return found ? *found : NULL;
}

static void drop_name(struct known *entry)
{
    if (!entry->name)
        return;
    tdelete(entry, &by_name, compare);
    explicit_bzero(entry->name, strlen(entry->name));
    free(take_pointer(entry->name));
}

void entry_move(struct known *entry, struct known *parent, const char *name)
{
    if (!entry)
        return;
    drop_name(entry);
    if (!name)
        return;
    struct known *old = entry->parent;
    entry->parent = parent;
    entry->name = text_copy(name);
    parent->references++;
    if (!tsearch(entry, &by_name, compare))
        abort();
    entry_forget(old, 1);
}

struct known *entry_found(struct known *parent, const char *name, const struct statx *status,
                          uint64_t node)
{
    struct known *entry = entry_find(parent, name);
    if (!entry || node != 0 || !is_same(entry, status)) {
        entry_move(entry, NULL, NULL);
        entry = allocate(sizeof *entry);
        *entry = (struct known){.node = node, .next = root_entry.next, .previous = &root_entry};
        if (entry->next)
            entry->next->previous = entry;
        root_entry.next = entry;
        entry_move(entry, parent, name);
    }
    entry->references++;
    entry_note(entry, status);
    return entry;
}

static void drop_copy(struct known *entry)
{
    explicit_bzero(entry->copy.data, entry->copy.size);
    buffer_clear(&entry->copy);
}

static void discard(struct known *entry)
{
    drop_name(entry);
    drop_copy(entry);
    entry->previous->next = entry->next;
    if (entry->next)
        entry->next->previous = entry->previous;
    free(entry);
}

void entry_forget(struct known *entry, uint64_t count)
{
    for (; entry && entry != &root_entry && (entry->references -= count) == 0; count = 1) {
        struct known *parent = entry->parent;
        close_node(&entry->node, false);
        discard(entry);
        entry = parent;
    }
}

static uint64_t ask_for_root(void)
{
    struct reader reply;
    buffer_add(request_begin(), owner, sizeof owner);
    request_send(MESSAGE_OWNER, &reply);
    request_begin();
    return request_send(MESSAGE_BEGIN, &reply) ? reader_number(&reply, 8) : 0;
}

static uint64_t ask_by_name(struct known *entry)
{
    errno = ESTALE;
    uint64_t folder = entry->name ? entry_node(entry->parent) : 0;
    struct reader reply;
    if (folder == 0)
        return 0;
    struct buffer *request = request_begin();
    buffer_add_number(request, folder, 8);
    buffer_add_number(request, 1, 2);
    request_add_name(request, entry->name);
    if (!request_send(MESSAGE_WALK, &reply))
        return 0;
    reader_bytes(&reply, 3);
    uint64_t node = reader_number(&reply, 8);
    struct statx status = status_take(&reply);
    if (is_same(entry, &status))
        entry_note(entry, &status);
    else
        close_node(&node, false);
    errno = ESTALE;
    return node;
}

static uint64_t ask_for_copy(struct known *entry)
{
    struct reader reply;
    buffer_add_number(request_begin(), entry->status.stx_mode, 4);
    uint64_t node = request_send(MESSAGE_STAND_IN, &reply) ? reader_number(&reply, 8) : 0;
    for (size_t done = 0; node != 0 && done < entry->copy.size; done += PIECE_SIZE) {
        size_t size = smaller(entry->copy.size - done, PIECE_SIZE);
        struct buffer *request = request_begin();
        buffer_add(request, (uint64_t[]){done, node}, 16);
        buffer_add_number(request, size, 4);
        buffer_add(request, entry->copy.data + done, size);
        if (!request_send(MESSAGE_WRITE, &reply) || reader_number(&reply, 8) != size)
            close_node(&node, true);
    }
    drop_copy(entry);
    entry->is_private = true;
    errno = ESTALE;
    return node;
}

uint64_t entry_node(struct known *entry)
{
    if (entry->node == 0)
        entry->node = entry == &root_entry ? ask_for_root()
                      : entry->copy.data   ? ask_for_copy(entry)
                                           : ask_by_name(entry);
    return entry->node;
}

uint64_t entry_file(struct known *entry, int flags)
{
    bool writes = flags & (O_ACCMODE | O_TRUNC);
    if (entry->file != 0 && (entry->file_writes || !writes) && !(flags & O_TRUNC))
        return entry->file;
    writes |= entry->file_writes;
    uint64_t node = entry_node(entry);
    struct reader reply;
    if (node == 0)
        return 0;
    buffer_add(request_begin(), (uint64_t[]){node, (flags & O_TRUNC) | (writes ? O_RDWR : 0)}, 16);
    if (!request_send(MESSAGE_OPEN, &reply))
        return 0;
    uint64_t old = entry->file;
    entry->file = reader_number(&reply, 8);
    entry->file_writes = writes;
    close_node(&old, true);
    return entry->file;
}

/* The host cannot run a program that is still open for writing, or free a deleted one. */
void entry_close(struct known *entry)
{
    if (--entry->open_count > 0)
        return;
    close_node(&entry->file, true);
    entry->file_writes = false;
}

/* A writer must not go on in a copy while its file lives on under another name. */
static void save(struct known *entry, size_t *room)
{
    struct reader reply;
    drop_copy(entry);
    buffer_add_number(request_begin(), entry->file, 8);
    struct statx status =
        request_send(MESSAGE_STATUS, &reply) ? status_take(&reply) : (struct statx){0};
    if (!S_ISREG(status.stx_mode) || status.stx_size > *room ||
        (status.stx_nlink > 0 && (entry->name || entry->file_writes)))
        return;
    *room -= status.stx_size;
    buffer_reserve(&entry->copy, status.stx_size);
    while (entry->copy.data && entry->copy.size < status.stx_size) {
        size_t size = smaller(status.stx_size - entry->copy.size, PIECE_SIZE);
        buffer_add(request_begin(), (uint64_t[]){entry->copy.size, entry->file, size}, 24);
        if (request_send(MESSAGE_READ, &reply) && reader_number(&reply, 8) > 0)
            buffer_add(&entry->copy, reply.next, reply.left);
        else
            drop_copy(entry);
    }
}

/* The host refuses the pause if the private ones do not fit. */
void entries_save(void)
{
    size_t room = NAMELESS_IN_GUEST_MAX;
    for (int pass = 0; pass < 2; pass++) {
        for (struct known *entry = root_entry.next; entry; entry = entry->next) {
            if (entry->file != 0 && entry->parent != &root_entry &&
                entry->is_private == (pass == 0))
                save(entry, &room);
        }
    }
}

void entries_reopen(void)
{
    for (struct known *entry = root_entry.next; entry; entry = entry->next) {
        if (entry->open_count > 0)
            entry_file(entry, O_RDONLY);
    }
}

void entries_reconnect(void)
{
    closed_count = 0;
    for (struct known *entry = &root_entry; entry; entry = entry->next)
        entry->node = entry->file = 0;
}

void entries_begin(uint32_t user, uint32_t group)
{
    owner[0] = user;
    owner[1] = group;
}

void entries_end(void)
{
    while (root_entry.next)
        discard(root_entry.next);
    entries_reconnect();
}
