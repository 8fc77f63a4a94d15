/* Reading and changing what has a name. */
#include <fcntl.h>
#include <string.h>

#include "agent/linux/mounts/fuse.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"

bool fuse_get_status(const struct call *call)
{
    struct reader reply;
    if (!begin_with(call->entry) || !request_send(MESSAGE_STATUS, &reply))
        return false;
    struct statx status = status_take(&reply);
    entry_note(call->entry, &status);
    struct fuse_attr_out out = {.attr_valid_nsec = CACHED_MS * NS_PER_MS,
                                .attr = attributes_of(call->entry)};
    buffer_add(call->answer, &out, sizeof out);
    return true;
}

bool fuse_change(const struct call *call)
{
    static const uint32_t masks[][2] = {{FATTR_MODE, STATX_MODE},   {FATTR_UID, STATX_UID},
                                        {FATTR_GID, STATX_GID},     {FATTR_SIZE, STATX_SIZE},
                                        {FATTR_ATIME, STATX_ATIME}, {FATTR_MTIME, STATX_MTIME}};
    const struct fuse_setattr_in *in = call->body;
    uint32_t words[] = {0, in->mode, in->uid, in->gid};
    uint64_t numbers[] = {in->size, in->atime,
                          in->valid & FATTR_ATIME_NOW ? UTIME_NOW : in->atimensec, in->mtime,
                          in->valid & FATTR_MTIME_NOW ? UTIME_NOW : in->mtimensec};
    for (size_t i = 0; i < COUNT_OF(masks); i++)
        words[0] |= in->valid & masks[i][0] ? masks[i][1] : 0;
    struct buffer *request = begin_with(call->entry);
    if (!request)
        return false;
    buffer_add(request, words, sizeof words);
    buffer_add(request, numbers, sizeof numbers);
    return request_send(MESSAGE_CHANGE, &(struct reader){0}) && fuse_get_status(call);
}

bool answer_opened(const struct call *call, struct known *entry)
{
    /* An open and a create both begin with these. */
    uint32_t flags = *(const uint32_t *)call->body;
    struct fuse_open_out out = {.open_flags = entry->has_changed ? 0 : FOPEN_KEEP_CACHE};
    /* The cache would cut a line in two at the end of a page. This keeps no mapping from working.
     */
    if ((flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND))
        out.open_flags |= FOPEN_DIRECT_IO;
    entry->open_count++;
    entry->has_changed = false;
    buffer_add(call->answer, &out, sizeof out);
    return true;
}

bool fuse_open_file(const struct call *call)
{
    const struct fuse_open_in *in = call->body;
    return entry_file(call->entry, (int)in->flags) != 0 && answer_opened(call, call->entry);
}

bool fuse_close_file(const struct call *call)
{
    entry_close(call->entry);
    return true;
}

bool fuse_read_file(const struct call *call)
{
    const struct fuse_read_in *in = call->body;
    uint64_t file = entry_file(call->entry, O_RDONLY);
    struct reader reply;
    if (file == 0)
        return false;
    buffer_add(request_begin(), (uint64_t[]){in->offset, file, in->size}, 24);
    if (!request_send(MESSAGE_READ, &reply))
        return false;
    reader_bytes(&reply, 8);
    buffer_add(call->answer, reply.next, reply.left);
    return true;
}

bool fuse_write_file(const struct call *call)
{
    const struct fuse_write_in *in = call->body;
    uint64_t file = entry_file(call->entry, O_RDWR);
    struct reader reply;
    if (file == 0)
        return false;
    struct buffer *request = request_begin();
    /* The kernel's idea of the end can be old, and others may have written there since. */
    bool appends = in->flags & O_APPEND;
    call->entry->has_changed |= appends;
    buffer_add(request, (uint64_t[]){appends ? OFFSET_APPEND : in->offset, file}, 16);
    buffer_add_number(request, in->size, 4);
    buffer_add(request, in + 1, in->size);
    if (!request_send(MESSAGE_WRITE, &reply))
        return false;
    buffer_add(call->answer, reply.next, reply.left);
    /* The kernel follows no direct write with a sync. */
    return !(appends && (in->flags & O_DSYNC)) || fuse_sync_file(call);
}

bool fuse_reserve(const struct call *call)
{
    const struct fuse_fallocate_in *in = call->body;
    uint64_t file = entry_file(call->entry, O_RDWR);
    buffer_add(request_begin(), (uint64_t[]){file, in->mode, in->offset, in->length}, 32);
    return file != 0 && request_send(MESSAGE_ALLOCATE, &(struct reader){0});
}

bool fuse_sync_file(const struct call *call)
{
    uint64_t node = call->header->opcode == FUSE_FSYNC ? entry_file(call->entry, O_RDONLY)
                                                       : entry_node(call->entry);
    struct buffer *request = request_begin();
    buffer_add_number(request, 1, 2);
    buffer_add_number(request, node, 8);
    return node != 0 && request_send(MESSAGE_SYNC, &(struct reader){0});
}

bool fuse_measure(const struct call *call)
{
    struct reader reply;
    uint64_t figures[8];
    if (!begin_with(call->entry) || !request_send(MESSAGE_SPACE, &reply))
        return false;
    memcpy(figures, reply.next, sizeof figures);
    struct fuse_kstatfs out = {figures[2],           figures[3],          figures[4],
                               figures[5],           figures[6],          (uint32_t)figures[1],
                               (uint32_t)figures[7], (uint32_t)figures[1]};
    buffer_add(call->answer, &out, sizeof out);
    return true;
}

/* An open folder is its listing, as the kernel wants that, so it also lasts through a pause. */
static struct buffer *listing_of(const struct call *call)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): FUSE keeps it as a number */
    return (struct buffer *)(uintptr_t) * (const uint64_t *)call->body;
}

bool fuse_open_folder(const struct call *call)
{
    struct fuse_open_out out = {(uintptr_t)allocate(sizeof(struct buffer))};
    buffer_add(call->answer, &out, sizeof out);
    return true;
}

bool fuse_close_folder(const struct call *call)
{
    explicit_bzero(listing_of(call)->data, listing_of(call)->capacity);
    buffer_clear(listing_of(call));
    free(listing_of(call));
    return true;
}

static bool fill_listing(struct known *folder, struct buffer *listing)
{
    listing->size = 0;
    for (int64_t size = -(int64_t)LIST_SIZE_MAX;; size = LIST_SIZE_MAX) {
        struct buffer *request = begin_with(folder);
        struct reader reply;
        if (!request)
            return false;
        buffer_add_number(request, (uint32_t)size, 8);
        if (!request_send(MESSAGE_LIST, &reply))
            return false;
        if (reader_number(&reply, 2) == 0)
            return true;
        while (reply.left > 0) {
            struct fuse_dirent entry = {inode_number(&folder->status, reader_number(&reply, 8))};
            reader_bytes(&reply, 16);
            entry.type = (uint32_t)reader_number(&reply, 1);
            entry.namelen = (uint32_t)reader_number(&reply, 2);
            entry.off = listing->size + FUSE_DIRENT_SIZE(&entry);
            buffer_add(listing, &entry, FUSE_NAME_OFFSET);
            buffer_add(listing, reader_bytes(&reply, entry.namelen), entry.namelen);
            buffer_add_number(listing, 0, entry.off - listing->size);
        }
    }
}

/* The kernel drops a last entry that is cut short, and asks for it again. */
bool fuse_read_folder(const struct call *call)
{
    const struct fuse_read_in *in = call->body;
    struct buffer *listing = listing_of(call);
    if ((in->offset == 0 || !listing->data) && !fill_listing(call->entry, listing))
        return false;
    if (in->offset < listing->size)
        buffer_add(call->answer, listing->data + in->offset,
                   smaller(in->size, listing->size - in->offset));
    return true;
}
