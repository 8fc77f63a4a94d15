#include "common/process/event.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/userinfo.h"

char *event_line(const struct event *event)
{
    switch (event->kind) {
    case EVENT_OUTPUT:
        return text_format("  | %s", event->text);
    case EVENT_TASK_BEGAN:
        return text_format("%s ...", event->text);
    case EVENT_TASK_DONE:
    case EVENT_TASK_FAILED:
        return text_format("%s: %s %s", event->text,
                           event->kind == EVENT_TASK_DONE ? "done in" : "failed after",
                           show_duration(event->elapsed_ms).text);
    default:
        return text_format("%s%s%s", event->text, event->hint ? "\nhint: " : "", event->hint ?: "");
    }
}

static json_t *fit_to_show(const char *text)
{
    auto_free char *shown = userinfo_hide(text);
    auto_free char *safe = text_printable(shown, strlen(shown));
    return json_from_bytes(safe, strnlen(safe, EVENT_TEXT_MAX));
}

json_t *event_encode(const struct event *event)
{
    return json_pack("{si so sI so* so*}", "kind", event->kind, "text", fit_to_show(event->text),
                     "elapsed_ms", (json_int_t)event->elapsed_ms, "hint",
                     event->hint ? fit_to_show(event->hint) : NULL, "position",
                     event->position ? fit_to_show(event->position) : NULL);
}

bool event_decode(json_t *json, struct event *event)
{
    return json_unpack(json, "{si ss sI s?s s?s}", "kind", &event->kind, "text", &event->text,
                       "elapsed_ms", &event->elapsed_ms, "hint", &event->hint, "position",
                       &event->position) == 0;
}
