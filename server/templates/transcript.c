#include "server/templates/transcript.h"

#include <string.h>

#include "common/base/text.h"
#include "server/templates/translation.h"

#define OUTPUT_PREFIX "  | "
#define LINE_SIZE_MAX (8 * KIB)
#define COMPLAINT_SIZE_MAX (32 * KIB)

/* The client has never seen the template, so a place in it means nothing to them. */
static const char *after_position(const char *text, size_t *line)
{
    const char *numbers = text_after(text, TRANSLATION_FILE ":");
    *line = numbers ? strtoul(numbers, NULL, 10) : 0;
    return numbers ? numbers + strspn(numbers, "0123456789: ") : text;
}

/* Nor can they follow advice about the command line, or use the excerpt of a template. */
static bool is_for_authors(const char *line)
{
    static const char *const signs[] = {"`hardtack build", "`hardtack login", "ready.timeout",
                                        "`user`"};
    for (size_t i = 0; i < COUNT_OF(signs) && text_starts_with(line, "hint: "); i++) {
        if (strstr(line, signs[i]))
            return true;
    }
    return line[0] == ' ' && !text_starts_with(line, OUTPUT_PREFIX);
}

static const char *note_complaint(struct transcript *transcript, const char *line)
{
    struct buffer *complaint = &transcript->complaint;
    const char *said = text_after(line, "hardtack: ");
    /* Of several faults in the template, the first gives the step. */
    bool begins =
        said || (text_starts_with(line, TRANSLATION_FILE ":") && !transcript->template_line);
    size_t position = 0;
    line = after_position(said ?: line, &position);
    if (begins) {
        buffer_clear(complaint);
        transcript->template_line = position;
    }
    if (begins || (complaint->size > 0 && complaint->size < COMPLAINT_SIZE_MAX))
        buffer_add_format(complaint, "%s%s", begins ? "" : "\n", line);
    return line;
}

static void take_line(struct transcript *transcript, const char *line, uint64_t now_ms,
                      struct buffer *log)
{
    if (is_for_authors(line))
        return;
    const char *output = text_after(line, OUTPUT_PREFIX);
    const char *message = note_complaint(transcript, line);
    uint64_t before = transcript->logged;
    if (before >= (output ? LOG_OUTPUT_MAX : LOG_SIZE_MAX - 4 * COMPLAINT_SIZE_MAX))
        return;
    size_t size = log->size;
    bool warns = text_starts_with(output ?: message, "warning: ");
    build_log_add(log, now_ms, warns ? LEVEL_WARN : LEVEL_INFO, message);
    if (before < LOG_OUTPUT_MAX && before + (log->size - size) >= LOG_OUTPUT_MAX)
        build_log_add(log, now_ms, LEVEL_WARN,
                      "the log is full, and leaves out the rest of the output");
    transcript->logged += log->size - size;
}

void transcript_add(struct transcript *transcript, const char *data, size_t size, uint64_t now_ms,
                    struct buffer *log)
{
    struct buffer *line = &transcript->unfinished_line;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n') {
            auto_free char *whole = buffer_take_text(line);
            take_line(transcript, whole, now_ms, log);
        } else if (line->size < LINE_SIZE_MAX) {
            buffer_add(line, &data[i], 1);
        }
    }
}

char *transcript_reason(const struct transcript *transcript)
{
    return transcript->complaint.size > 0 ? text_copy(transcript->complaint.data) : NULL;
}

void transcript_clear(struct transcript *transcript)
{
    buffer_clear(&transcript->unfinished_line);
    buffer_clear(&transcript->complaint);
}
