#include "server/envd/files/watch.h"

#include "common/base/clock.h"
#include "server/envd/files/entry.h"
#include "server/envd/files/files.h"
#include "server/envd/files/target.h"
#include "server/http/connect.h"
#include "server/http/members.h"

bool folder_watch_open(const struct request *request, struct folder_watch *watch,
                       struct error *error)
{
    auto_target struct target target = {0};
    bool recursive = false;
    if (!target_read(request, "path", &target, error) ||
        !member_flag(target.message, "recursive", &recursive, error) ||
        !member_flag(target.message, "includeEntry", &watch->with_entries, error))
        return false;
    if (recursive)
        target.file.flags |= FILE_RECURSIVE;
    if (!watch->with_entries)
        target.file.flags &= ~(uint64_t)FILE_DETAILS;
    return files_watch_open(&target.file, &watch->call, error) || fail_file(error);
}

bool folder_watch_event(const struct folder_watch *watch, const struct frame *frame, json_t **json,
                        struct error *error)
{
    auto_file_event struct file_event event = {0};
    *json = NULL;
    if (!files_watch_event(frame, &event, error))
        return fail_file(error);
    return event.ended || event_to_json(&event, watch->with_entries, json, error);
}

struct watch_stream {
    const struct request *request;
    struct folder_watch watch;
    bool started;
};

static bool next_message(void *context, json_t **message, struct error *error)
{
    struct watch_stream *stream = context;
    if (!stream->started) {
        stream->started = true;
        *message = json_pack("{s{}}", "start");
        return true;
    }
    struct frame frame;
    uint64_t deadline_ms = monotonic_ms() + connect_keepalive_ms(stream->request);
    if (!request_receive(stream->request, &stream->watch.call, deadline_ms, &frame, error)) {
        if (error->code != ETIMEDOUT)
            return fail_file(error);
        error_clear(error);
        *message = json_pack("{s{}}", "keepalive");
        return true;
    }
    json_t *event = NULL;
    if (!folder_watch_event(&stream->watch, &frame, &event, error))
        return false;
    *message = event ? json_pack("{so}", "filesystem", event) : NULL;
    return true;
}

static void close_stream(void *context)
{
    struct watch_stream *stream = context;
    call_close(&stream->watch.call);
    free(stream);
}

bool filesystem_watch_dir(struct request *request, struct error *error)
{
    struct watch_stream *stream = allocate(sizeof *stream);
    *stream = (struct watch_stream){.request = request, .watch.call = CALL_INIT};
    if (folder_watch_open(request, &stream->watch, error))
        return reply_messages(request, (struct message_source){stream, next_message, close_stream});
    close_stream(stream);
    return false;
}
