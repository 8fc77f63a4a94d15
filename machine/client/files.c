#include "machine/client/files.h"

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* Only a guest that has hung is silent for so long in the middle of an operation. */
#define SILENCE_MAX_MS 600000

void file_entry_clear(struct file_entry *entry)
{
    free(entry->path);
    free(entry->target);
    free(entry->owner);
    free(entry->group);
    list_clear(&entry->attributes);
    *entry = (struct file_entry){0};
}

void file_event_clear(struct file_event *event)
{
    free(event->name);
    file_entry_clear(&event->entry);
    *event = (struct file_event){0};
}

static bool read_entry(struct reader fields, struct file_entry *entry, struct error *error)
{
    if (!entry)
        return true;
    struct timespec modified = field_time(fields);
    if (!field_text(fields, FIELD_PATH) || modified.tv_nsec == UTIME_OMIT)
        return fail(error, "the sandbox's answer describes no file");
    *entry = (struct file_entry){
        .path = text_copy(field_text(fields, FIELD_PATH)),
        .mode = (mode_t)field_number(fields, FIELD_MODE, 0),
        .size = smaller(field_number(fields, FIELD_SIZE, 0), INT64_MAX),
        .uid = (uint32_t)field_number(fields, FIELD_UID, 0),
        .gid = (uint32_t)field_number(fields, FIELD_GID, 0),
        .modified = modified,
        .target = text_copy(field_text(fields, FIELD_TARGET)),
        .target_mode = (mode_t)field_number(fields, FIELD_TARGET_MODE, 0),
        .is_closed = field_number(fields, FIELD_ERRNO, 0) == EACCES,
        .owner = text_copy(field_text(fields, FIELD_OWNER)),
        .group = text_copy(field_text(fields, FIELD_GROUP)),
    };
    field_list(fields, FIELD_ATTRIBUTE, &entry->attributes);
    return true;
}

static void renew_deadline(struct call *call)
{
    call->deadline_ms = monotonic_ms() + SILENCE_MAX_MS;
}

/* Passes a frame of the wanted type, or a RESULT that holds no error. */
static bool expect(const struct frame *frame, enum frame_type type, struct error *error)
{
    if (frame->type == FRAME_RESULT)
        return fields_hold_no_error(frame->payload, error);
    return (frame->type == type && frame->payload.left > 0) ||
           fail(error, "the sandbox's answer is out of place");
}

static bool receive(struct call *call, enum frame_type type, struct frame *frame,
                    struct error *error)
{
    renew_deadline(call);
    return call_receive(call, frame, error) && expect(frame, type, error);
}

bool files_call(const struct remote_file *file, enum file_operation operation,
                const struct buffer *more, struct call *call, struct error *error)
{
    auto_buffer struct buffer request = {0};
    fields_add_text(&request, FIELD_PATH, file->path);
    fields_add_text(&request, FIELD_USER, file->user);
    fields_add_number(&request, FIELD_FLAGS, file->flags);
    if (more)
        buffer_add(&request, more->data, more->size);
    renew_deadline(call);
    return call_open(file->sandbox, (int)operation, &request, call, error);
}

static bool ask(const struct remote_file *file, enum file_operation operation,
                const struct buffer *more, struct file_entry *entry, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    struct frame frame;
    return files_call(file, operation, more, &call, error) &&
           receive(&call, FRAME_RESULT, &frame, error) && read_entry(frame.payload, entry, error);
}

bool files_relate(const struct remote_file *file, enum file_operation operation, const char *target,
                  struct file_entry *entry, struct error *error)
{
    auto_buffer struct buffer more = {0};
    fields_add_text(&more, FIELD_TARGET, target);
    return ask(file, operation, &more, entry, error);
}

bool files_stat(const struct remote_file *file, struct file_entry *entry, struct error *error)
{
    return ask(file, OPERATION_STAT, NULL, entry, error);
}

bool files_make_folder(const struct remote_file *file, mode_t mode, struct file_entry *entry,
                       struct error *error)
{
    auto_buffer struct buffer more = {0};
    if (mode != 0)
        fields_add_number(&more, FIELD_MODE, mode);
    return ask(file, OPERATION_MAKE_FOLDER, &more, entry, error);
}

bool files_remove(const struct remote_file *file, struct error *error)
{
    return ask(file, OPERATION_REMOVE, NULL, NULL, error);
}

/* The EVENT that some operations begin with. */
static bool receive_first(struct call *call, struct frame *frame, struct error *error)
{
    return receive(call, FRAME_EVENT, frame, error) &&
           (frame->type == FRAME_EVENT || fail(error, "the sandbox's answer ends too soon"));
}

bool files_read_open(const struct remote_file *file, uint64_t offset, uint64_t size,
                     struct call *call, struct file_entry *entry, struct error *error)
{
    auto_buffer struct buffer more = {0};
    struct frame frame;
    fields_add_number(&more, FIELD_OFFSET, offset);
    fields_add_number(&more, FIELD_SIZE, size);
    return files_call(file, OPERATION_READ_FILE, &more, call, error) &&
           receive_first(call, &frame, error) && read_entry(frame.payload, entry, error);
}

bool files_read_next(struct call *call, struct reader *piece, struct error *error)
{
    struct frame frame;
    if (!receive(call, FRAME_DATA, &frame, error))
        return false;
    *piece = frame.type == FRAME_DATA ? frame.payload : reader_of(NULL, 0);
    return true;
}

bool files_read(const struct remote_file *file, size_t limit, struct buffer *contents,
                struct error *error)
{
    auto_call struct call call = CALL_INIT;
    if (!files_read_open(file, 0, UINT64_MAX, &call, NULL, error))
        return false;
    struct reader piece;
    for (size_t total = 0; files_read_next(&call, &piece, error); total += piece.left) {
        if (piece.left == 0)
            return true;
        if (piece.left > limit - total) {
            errno = EFBIG;
            return fail_errno(error, "%s has more than %s", file->path, show_size(limit).text);
        }
        buffer_add(contents, piece.next, piece.left);
    }
    return false;
}

/* A send fails once the operation has, and then its RESULT holds the better message. */
static bool send_or_explain(struct call *call, enum frame_type type, const void *data, size_t size,
                            struct error *error)
{
    renew_deadline(call);
    if (call_send(call, type, data, size, error))
        return true;
    if (error->code != ETIMEDOUT)
        call_finish(call, NULL, error);
    return false;
}

bool files_send(struct call *call, const void *data, size_t size, struct error *error)
{
    return size == 0 || send_or_explain(call, FRAME_DATA, data, size, error);
}

bool files_send_end(struct call *call, struct file_entry *entry, struct error *error)
{
    struct frame frame;
    return send_or_explain(call, FRAME_END, NULL, 0, error) &&
           receive(call, FRAME_RESULT, &frame, error) && read_entry(frame.payload, entry, error);
}

bool files_list(const struct remote_file *folder, uint64_t depth, file_visitor *visit,
                void *context, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    auto_buffer struct buffer more = {0};
    fields_add_number(&more, FIELD_DEPTH, depth);
    if (!files_call(folder, OPERATION_LIST, &more, &call, error))
        return false;
    for (struct frame frame; receive(&call, FRAME_EVENT, &frame, error);) {
        if (frame.type == FRAME_RESULT)
            return true;
        auto_file_entry struct file_entry entry = {0};
        if (!read_entry(frame.payload, &entry, error) || !visit(context, &entry, error))
            return false;
    }
    return false;
}

bool files_watch_open(const struct remote_file *folder, struct call *call, struct error *error)
{
    struct frame frame;
    if (!files_call(folder, OPERATION_WATCH, NULL, call, error) ||
        !receive_first(call, &frame, error))
        return false;
    call->deadline_ms = 0;
    return true;
}

bool files_watch_event(const struct frame *frame, struct file_event *event, struct error *error)
{
    if (!expect(frame, FRAME_EVENT, error))
        return false;
    *event = (struct file_event){.ended = frame->type == FRAME_RESULT};
    if (event->ended)
        return true;
    uint64_t change = field_number(frame->payload, FIELD_CHANGE, WATCH_LOST);
    const char *name = field_text(frame->payload, FIELD_NAME);
    bool known = name && change > WATCH_BEGUN && change < WATCH_LOST;
    event->change = known ? (enum file_change)change : WATCH_LOST;
    event->name = known ? text_copy(name) : NULL;
    return !field_text(frame->payload, FIELD_PATH) ||
           read_entry(frame->payload, &event->entry, error);
}
