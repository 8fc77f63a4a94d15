#include <limits.h>
#include <string.h>

#include "agent/protocol/tree_receiver.h"
#include "agent/protocol/walk.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"

static bool malformed(const char *why, struct error *error)
{
    return fail(error, "the files came in a form that is refused: %s", why);
}

static bool is_one_name(const char *name)
{
    return name && *name && !strchr(name, '/') && !text_equal(name, ".") && !text_equal(name, "..");
}

char *tree_top_name(const char *source)
{
    auto_free char *path = text_copy(source);
    path_drop_end_slashes(path);
    return is_one_name(path_name(path)) && !text_equal(path, "~") ? text_copy(path_name(path))
                                                                  : NULL;
}

struct tree_receiver *tree_receiver_new(const struct tree_destination *destination)
{
    struct tree_receiver *receiver = allocate(sizeof *receiver);
    *receiver = (struct tree_receiver){.destination = text_copy(destination->path),
                                       .top_name = text_copy(destination->name),
                                       .trusted = destination->trusted,
                                       .writer = destination->writer,
                                       .base = -1,
                                       .file.fd = -1};
    return receiver;
}

static bool name_entry(struct tree_receiver *receiver, struct reader fields,
                       struct open_entry *entry, struct error *error)
{
    if (!receiver->begun) {
        receiver->begun = true;
        if (!place_top(receiver, entry->mode, &entry->path, error))
            return false;
    } else if (receiver->depth == 0 || receiver->file.fd >= 0) {
        return malformed("an entry is in no folder", error);
    } else {
        const char *name = field_text(fields, FIELD_NAME);
        if (!is_one_name(name) || strlen(name) > NAME_MAX)
            return malformed("an entry's name is not one name", error);
        entry->path = text_format("%s/%s", receiver->folders[receiver->depth - 1].path, name);
    }
    entry->name = path_name(entry->path);
    return true;
}

static bool take_folder(struct tree_receiver *receiver, struct open_entry *entry,
                        struct error *error)
{
    if (receiver->depth == WALK_DEPTH_MAX)
        return malformed("folders are nested too deeply", error);
    if (!place_folder(receiver, entry, error))
        return false;
    *ARRAY_APPEND(receiver->folders, receiver->depth) = *entry;
    *entry = (struct open_entry){.fd = -1};
    return true;
}

static bool take_file(struct tree_receiver *receiver, uint64_t link, struct open_entry *entry,
                      struct error *error)
{
    if (link > 0 && link <= receiver->links.count)
        return place_link(receiver, entry, receiver->links.items[link - 1], error);
    if (link > 0) {
        receiver->link_paths_size += larger(strlen(entry->path), NAME_MAX);
        if (link != receiver->links.count + 1 || receiver->link_paths_size > TREE_LINK_PATHS_MAX)
            return malformed("a hard link leads to no file", error);
        list_add(&receiver->links, entry->path);
    }
    if (!place_file(receiver, entry, error))
        return false;
    receiver->file = *entry;
    receiver->offset = 0;
    receiver->ends_in_hole = false;
    *entry = (struct open_entry){.fd = -1};
    return true;
}

static bool take_entry(struct tree_receiver *receiver, struct reader fields, struct error *error)
{
    mode_t mode = (mode_t)field_number(fields, FIELD_MODE, 0);
    CLEANUP(open_entry_clear)
    struct open_entry entry = {
        .fd = -1, .mode = mode, .sets_mode = true, .modified = field_time(fields)};
    if (!name_entry(receiver, fields, &entry, error))
        return false;
    if (!S_ISLNK(mode) && !S_ISDIR(mode) && !S_ISREG(mode)) {
        receiver->left_out++;
        return true;
    }
    if (S_ISLNK(mode)) {
        const char *target = field_text(fields, FIELD_TARGET);
        return target ? place_link(receiver, &entry, target, error)
                      : malformed("a link has no target", error);
    }
    entry.mode &= receiver->trusted ? ALLPERMS : ACCESSPERMS | S_ISVTX;
    return S_ISDIR(mode) ? take_folder(receiver, &entry, error)
                         : take_file(receiver, field_number(fields, FIELD_LINK, 0), &entry, error);
}

static bool take_contents(struct tree_receiver *receiver, struct reader payload, bool is_hole,
                          struct error *error)
{
    uint64_t size = is_hole ? reader_number(&payload, sizeof size) : payload.left;
    if (receiver->file.fd < 0 || payload.failed || size > INT64_MAX - receiver->offset)
        return malformed("some bytes belong to no file", error);
    if (!is_hole && !write_all_at(receiver->file.fd, payload.next, size, receiver->offset))
        return fail_entry(receiver, &receiver->file, error);
    receiver->offset += size;
    receiver->ends_in_hole = is_hole || size == 0;
    return true;
}

bool tree_receiver_step(struct tree_receiver *receiver, struct queue *input, bool *starved,
                        struct error *error)
{
    struct frame record;
    enum frame_result result = queue_take_frame(input, FRAME_REPLY_MAX, &record);
    *starved = result == FRAME_INCOMPLETE;
    if (result != FRAME_TAKEN)
        return *starved || malformed("a record is too large", error);

    enum tree_record type = (enum tree_record)record.type;
    if (type == TREE_ENTRY)
        return take_entry(receiver, record.payload, error);
    if (type == TREE_BYTES || type == TREE_HOLE)
        return take_contents(receiver, record.payload, type == TREE_HOLE, error);
    if (type == TREE_CLOSE && receiver->file.fd >= 0)
        return finish_file(receiver, error);
    if (type == TREE_CLOSE && receiver->depth > 0)
        return finish_folder(receiver, error);
    return malformed("a record is out of place", error);
}

bool tree_receiver_finish(const struct tree_receiver *receiver, struct error *error)
{
    return (receiver->begun && receiver->depth == 0 && receiver->file.fd < 0) ||
           malformed("they end too soon", error);
}

uint64_t tree_receiver_left_out(const struct tree_receiver *receiver)
{
    return receiver->left_out;
}

void tree_receiver_free(struct tree_receiver *receiver)
{
    if (!receiver)
        return;
    auto_error struct error ignored = {0};
    abandon_file(receiver);
    while (receiver->depth > 0)
        finish_folder(receiver, &ignored);
    close_fd(&receiver->base);
    list_clear(&receiver->links);
    free(receiver->folders);
    free(receiver->base_path);
    free(receiver->top_name);
    free(receiver->destination);
    free(receiver);
}
