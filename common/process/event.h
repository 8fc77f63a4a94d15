/*
 * What a program reports as it works. A terminal gets each event as a line of text. A parent that
 * sets EVENTS_VARIABLE gets it as a line of JSON instead, to render in its own way.
 */
#pragma once

#include <stdint.h>

#include "common/base/memory.h"
#include "common/files/json.h"

#define EVENTS_VARIABLE "HARDTACK_EVENTS"
/* Each text of an event is cut here when it is sent. */
#define EVENT_TEXT_MAX (32 * KIB)

enum event_kind {
    EVENT_NOTE,
    EVENT_OUTPUT,     /* a line that a task's command wrote */
    EVENT_TASK_BEGAN, /* the text of these three is the task's title */
    EVENT_TASK_DONE,
    EVENT_TASK_FAILED,
    EVENT_ERROR, /* why the program ends */
};

struct event {
    enum event_kind kind;
    const char *text;
    uint64_t elapsed_ms;  /* of a task that has ended */
    const char *hint;     /* of an error, or NULL */
    const char *position; /* FILE:LINE:COLUMN of an error, or NULL; its text has none */
};

/* As it is shown, with no newline at the end. */
char *event_line(const struct event *event) __attribute__((returns_nonnull));

json_t *event_encode(const struct event *event);
/* The event borrows from `json`. False if that is none, or NULL. */
bool event_decode(json_t *json, struct event *event);
