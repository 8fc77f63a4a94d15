#include "server/templates/report.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/process/event.h"
#include "server/templates/translation.h"

/* An event's texts at their longest, with every byte escaped. */
#define EVENT_SIZE_MAX (8 * EVENT_TEXT_MAX)
#define LATEST_SIZE_MAX (16 * KIB)

/* The client has neither a command line nor the template, and cannot follow advice about them. */
static bool is_for_authors(const char *hint)
{
    return strstr(hint, "`hardtack build") || strstr(hint, "`hardtack login") ||
           strstr(hint, "ready.timeout") || strstr(hint, "`user`");
}

static void log_line(struct report *report, const struct event *event, const char *line,
                     uint64_t now_ms, struct buffer *log)
{
    uint64_t before = report->logged;
    if (before >=
        (event->kind == EVENT_OUTPUT ? LOG_OUTPUT_MAX : LOG_SIZE_MAX - 2 * EVENT_SIZE_MAX))
        return;
    size_t size = log->size;
    bool warns = text_starts_with(event->text, "warning: ");
    build_log_add(log, now_ms, warns ? LEVEL_WARN : LEVEL_INFO, line);
    if (before < LOG_OUTPUT_MAX && before + (log->size - size) >= LOG_OUTPUT_MAX)
        build_log_add(log, now_ms, LEVEL_WARN,
                      "the log is full, and leaves out the rest of the output");
    report->logged += log->size - size;
}

static void take_event(struct report *report, struct event event, uint64_t now_ms,
                       struct buffer *log)
{
    if (event.hint && is_for_authors(event.hint))
        event.hint = NULL;
    if (event.kind == EVENT_NOTE)
        event.text = text_after(event.text, "hardtack: ") ?: event.text;
    auto_free char *shown = event_line(&event);
    auto_list struct list lines = {0};
    list_add_split(&lines, shown, "\n");
    for (size_t i = 0; i < lines.count; i++)
        log_line(report, &event, lines.items[i], now_ms, log);
    buffer_add_text(&report->latest, shown);
    buffer_add_tail(&report->latest, "\n", 1, LATEST_SIZE_MAX);
    if (event.kind != EVENT_ERROR)
        return;
    const char *line = text_after(event.position ?: "", TRANSLATION_FILE ":");
    report->template_line = line ? strtoul(line, NULL, 10) : 0;
    free(report->reason);
    report->reason = take_pointer(shown);
}

void report_add(struct report *report, const char *data, size_t size, uint64_t now_ms,
                struct buffer *log)
{
    report->lines.limit = EVENT_SIZE_MAX;
    for (struct reader input = reader_of(data, size); lines_next(&report->lines, &input);) {
        const char *line = buffer_text(&report->lines.line);
        json_auto_t *json = json_loads(line, 0, NULL);
        struct event event = {0};
        /* A library, or a crash, writes plain lines. */
        if (!event_decode(json, &event))
            event = (struct event){EVENT_NOTE, line};
        take_event(report, event, now_ms, log);
    }
}

void report_clear(struct report *report)
{
    lines_clear(&report->lines);
    buffer_clear(&report->latest);
    free(take_pointer(report->reason));
}
