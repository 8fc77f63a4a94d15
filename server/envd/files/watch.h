/* What WatchDir and the polling watchers share. */
#pragma once

#include "machine/client/files.h"
#include "server/http/request.h"

struct folder_watch {
    struct call call;
    bool with_entries;
};

/* Begins the watch that the request's message describes. */
bool folder_watch_open(const struct request *request, struct folder_watch *watch,
                       struct error *error);
/* Turns a frame of the call into an event. It is NULL if the folder itself has gone. */
bool folder_watch_event(const struct folder_watch *watch, const struct frame *frame, json_t **json,
                        struct error *error);
