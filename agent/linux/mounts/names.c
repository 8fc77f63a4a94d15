/* Finding, making, moving and removing names. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "agent/linux/mounts/fuse.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"

static struct known *answer_entry(const struct call *call, const char *name, struct reader *reply,
                                  uint64_t node)
{
    struct statx status = status_take(reply);
    struct known *entry = entry_found(call->entry, name, &status, node);
    uint32_t valid = CACHED_MS * NS_PER_MS;
    struct fuse_entry_out out = {(uintptr_t)entry,
                                 .entry_valid_nsec = S_ISDIR(status.stx_mode) ? valid : 0,
                                 .attr_valid_nsec = valid, .attr = attributes_of(entry)};
    buffer_add(call->answer, &out, sizeof out);
    return entry;
}

bool fuse_look_up(const struct call *call)
{
    struct buffer *request = begin_with(call->entry);
    struct reader reply;
    if (!request)
        return false;
    buffer_add_number(request, 1, 2);
    request_add_name(request, call->body);
    if (!request_send(MESSAGE_WALK_STATUS, &reply))
        return false;
    if (reader_number(&reply, 2) > 0)
        return answer_entry(call, call->body, &reply, 0);
    entry_move(entry_find(call->entry, call->body), NULL, NULL);
    errno = ENOENT;
    return false;
}

static struct buffer *begin_making(const struct call *call, uint32_t mode, size_t mode_size)
{
    struct buffer *request = begin_with(call->entry);
    if (request) {
        buffer_add(request, (uint32_t[]){call->header->uid, call->header->gid}, 8);
        buffer_add_number(request, mode, mode_size);
    }
    return request;
}

static bool finish_making(const struct call *call, struct buffer *request, enum message type,
                          const char *name)
{
    struct reader reply;
    if (!request)
        return false;
    request_add_name(request, name);
    if (type == MESSAGE_MAKE_SYMLINK)
        request_add_name(request, name + strlen(name) + 1);
    if (!request_send(type, &reply))
        return false;
    uint64_t node = reader_number(&reply, 8);
    struct known *entry = answer_entry(call, name, &reply, node);
    entry->file = reader_number(&reply, 8);
    entry->file_writes = type == MESSAGE_CREATE;
    return type != MESSAGE_CREATE || answer_opened(call, entry);
}

bool fuse_create(const struct call *call)
{
    const struct fuse_create_in *in = call->body;
    struct buffer *request = begin_making(call, in->mode, 8);
    if (request)
        buffer_add_number(request, O_RDWR, 4);
    if (finish_making(call, request, MESSAGE_CREATE, (const char *)(in + 1)))
        return true;
    /* The host has made it meanwhile, and the kernel then looks again. */
    errno = errno == EEXIST && !(in->flags & O_EXCL) ? ESTALE : errno;
    return false;
}

bool fuse_make_folder(const struct call *call)
{
    const struct fuse_mkdir_in *in = call->body;
    return finish_making(call, begin_making(call, in->mode, 8), MESSAGE_MAKE_FOLDER,
                         (const char *)(in + 1));
}

bool fuse_make_special(const struct call *call)
{
    const struct fuse_mknod_in *in = call->body;
    struct buffer *request = begin_making(call, in->mode, 8);
    if (request)
        buffer_add_number(request, 0, 8);
    return finish_making(call, request, MESSAGE_MAKE_SPECIAL, (const char *)(in + 1));
}

bool fuse_make_symlink(const struct call *call)
{
    return finish_making(call, begin_making(call, 0, 0), MESSAGE_MAKE_SYMLINK, call->body);
}

bool fuse_make_link(const struct call *call)
{
    const struct fuse_link_in *in = call->body;
    uint64_t file = entry_node(entry_of(in->oldnodeid));
    struct buffer *request = file != 0 ? begin_with(call->entry) : NULL;
    if (request)
        buffer_add_number(request, file, 8);
    return finish_making(call, request, MESSAGE_MAKE_LINK, (const char *)(in + 1));
}

bool fuse_read_link(const struct call *call)
{
    struct reader reply;
    if (!begin_with(call->entry) || !request_send(MESSAGE_READ_LINK, &reply))
        return false;
    reader_bytes(&reply, 2);
    buffer_add(call->answer, reply.next, reply.left);
    return true;
}

/* A file that is open must be so on the host before it loses its name. */
static struct known *find_leaving(struct known *folder, const char *name)
{
    struct known *entry = entry_find(folder, name);
    if (entry && entry->open_count > 0)
        entry_file(entry, O_RDONLY);
    return entry;
}

bool fuse_remove_name(const struct call *call)
{
    struct known *entry = find_leaving(call->entry, call->body);
    struct buffer *request = begin_with(call->entry);
    if (!request)
        return false;
    buffer_add_number(request, call->header->opcode == FUSE_RMDIR ? AT_REMOVEDIR : 0, 4);
    request_add_name(request, call->body);
    if (!request_send(MESSAGE_REMOVE, &(struct reader){0}))
        return false;
    if (entry)
        entry->is_private = true;
    entry_move(entry, NULL, NULL);
    return true;
}

bool fuse_move(const struct call *call)
{
    const struct fuse_rename2_in *in = call->body;
    bool has_flags = call->header->opcode == FUSE_RENAME2;
    uint32_t flags = has_flags ? in->flags : 0;
    const char *old_name = (const char *)in + (has_flags ? sizeof *in : sizeof in->newdir);
    const char *new_name = old_name + strlen(old_name) + 1;
    struct known *folder = entry_of(in->newdir);
    struct known *moved = entry_find(call->entry, old_name);
    struct known *replaced = find_leaving(folder, new_name);
    struct buffer *request = entry_node(folder) != 0 ? begin_with(call->entry) : NULL;
    if (!request)
        return false;
    buffer_add_number(request, folder->node, 8);
    request_add_name(request, old_name);
    request_add_name(request, new_name);
    buffer_add_number(request, flags, 4);
    if (!request_send(MESSAGE_RENAME_WITH, &(struct reader){0}))
        return false;
    if (replaced)
        replaced->is_private = !(flags & RENAME_EXCHANGE);
    entry_move(replaced, NULL, NULL);
    entry_move(moved, folder, new_name);
    if (flags & RENAME_EXCHANGE)
        entry_move(replaced, call->entry, old_name);
    return true;
}
