#include "spec/source.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"
#include "common/files/text_file.h"
#include "spec/bounds.h"

/* How much of a long line is shown on each side of the problem, in characters. */
#define EXCERPT_REACH 80
/* A message quotes the author's value, which can be huge. Its two ends say enough. */
#define MESSAGE_END_MAX 200

void source_from_bytes(const char *name, const void *data, size_t size, struct source *source)
{
    auto_buffer struct buffer text = {0};
    auto_error struct error fault = {0};
    bool is_text = text_decode("this", data, size, &text, &fault);
    *source = (struct source){.name = text_copy(name), .text = buffer_take_text(&text)};
    if (!is_text)
        source_problem(source, source_place_of(source, strchr(source->text, '\0')), "%s",
                       fault.message);
}

bool source_read(const char *path, struct source *source, struct error *error)
{
    auto_buffer struct buffer bytes = {0};
    if (file_read(AT_FDCWD, path, SOURCE_SIZE_MAX, &bytes, error)) {
        source_from_bytes(path, buffer_text(&bytes), bytes.size, source);
        return source_verdict(source, error);
    }
    if (error->code != 0)
        return fail_as(error, ERROR_USAGE, "%s", error->message);
    error_set(error, ERROR_TEMPLATE, "%s:1:1: the file is larger than the limit of %u MiB", path,
              (unsigned)(SOURCE_SIZE_MAX / MIB));
    return fail_hint(error, "keep large content in files of its own, and copy them");
}

void source_clear(struct source *source)
{
    for (size_t i = 0; i < source->problem_count; i++)
        free(source->problems[i].message);
    free(source->problems);
    free(source->name);
    free(source->text);
    *source = (struct source){0};
}

static const char *next_character(const char *text)
{
    return text + larger(text_character_length(text, strnlen(text, 4)), 1);
}

struct place source_place_of(const struct source *source, const char *inside_text)
{
    struct place place = {1, 1};
    for (const char *next = source->text; next < inside_text; next = next_character(next)) {
        place.line += *next == '\n';
        place.column = *next == '\n' ? 1 : place.column + 1;
    }
    return place;
}

char *source_position(const struct source *source, struct place place)
{
    return text_format("%s:%zu:%zu", source->name, place.line, place.column);
}

static int compare_places(struct place first, struct place second)
{
    if (first.line != second.line)
        return first.line < second.line ? -1 : 1;
    return (first.column > second.column) - (first.column < second.column);
}

bool source_problem(struct source *source, struct place place, const char *format, ...)
{
    if (source->problem_count == PROBLEMS_MAX) {
        source->has_more_problems = true;
        return false;
    }
    va_list arguments;
    va_start(arguments, format);
    auto_free char *quoting = text_vformat(format, arguments);
    va_end(arguments);
    auto_free char *whole = userinfo_hide(quoting);
    size_t length = strlen(whole);
    auto_free char *message =
        length <= 2 * MESSAGE_END_MAX
            ? take_pointer(whole)
            : text_format("%.*s...%s", MESSAGE_END_MAX, whole, whole + length - MESSAGE_END_MAX);
    for (char *end = message; (end = strchr(end, '\n'));)
        *end = ' ';

    /* An alias leads to the same fault more than once. */
    size_t index = 0;
    for (; index < source->problem_count; index++) {
        int order = compare_places(source->problems[index].place, place);
        if (order == 0 && text_equal(source->problems[index].message, message))
            return false;
        if (order > 0)
            break;
    }
    struct problem *last = ARRAY_APPEND(source->problems, source->problem_count);
    struct problem *slot = &source->problems[index];
    memmove(slot + 1, slot, (size_t)(last - slot) * sizeof *slot);
    *slot = (struct problem){place, take_pointer(message)};
    return false;
}

bool source_require_utf8(struct source *source, const char *start, size_t length)
{
    for (size_t i = 0, size = 0; i < length; i += size) {
        size = text_character_length(start + i, length - i);
        if (size == 0)
            return source_problem(source, source_place_of(source, start + i),
                                  "the byte 0x%02x is not UTF-8; save the file as UTF-8",
                                  (unsigned char)start[i]);
    }
    return true;
}

static void add_excerpt(struct buffer *report, const char *start, struct place place)
{
    /* Before the line is cut, and with its columns kept. */
    auto_free char *shown = text_copy_span(start, strcspn(start, "\n"));
    size_t length = 0;
    for (const char *secret = shown; (secret = userinfo_find(secret, &length));)
        memset(shown + (secret - shown), '*', length);
    const char *line = shown;
    auto_buffer struct buffer margin = {0};
    buffer_add_format(report, "\n%5zu | ", place.line);
    for (size_t column = 1; *line; column++) {
        const char *next = next_character(line);
        if (column + EXCERPT_REACH >= place.column && column <= place.column + EXCERPT_REACH) {
            buffer_add(report, line, (size_t)(next - line));
            if (column < place.column)
                buffer_add_text(&margin, *line == '\t' ? "\t" : " ");
        }
        line = next;
    }
    buffer_add_format(report, "\n      | %s^", buffer_text(&margin));
}

bool source_verdict(struct source *source, struct error *error)
{
    auto_buffer struct buffer report = {0};
    auto_buffer struct buffer problems = {0};
    const char *line = source->text;
    size_t number = 1;
    for (size_t i = 0; i < source->problem_count; i++) {
        const struct problem *problem = &source->problems[i];
        for (; number < problem->place.line && *line; number++) {
            line = strchrnul(line, '\n');
            line += *line == '\n';
        }
        auto_free char *position = source_position(source, problem->place);
        buffer_add_format(&report, "%s%s: %s", i > 0 ? "\n" : "", position, problem->message);
        buffer_add_format(&problems, "%s%s", i > 0 ? "\n" : "", problem->message);
        if (*line)
            add_excerpt(&report, line, problem->place);
    }
    /* Text that was pasted from a web page has these, and nothing shows them. */
    const char *unbreakable = report.size > 0 ? strstr(source->text, NO_BREAK_SPACE) : NULL;
    if (unbreakable) {
        auto_free char *position = source_position(source, source_place_of(source, unbreakable));
        buffer_add_format(&report, "\n%s: note: this is a no-break space, not a plain one",
                          position);
    }
    if (source->has_more_problems)
        buffer_add_format(&report, "\n%s has more problems than these %d", source->name,
                          PROBLEMS_MAX);
    if (source->problem_count == 0)
        return true;
    error_set(error, ERROR_TEMPLATE, "%s", report.data);
    error->position = source_position(source, source->problems[0].place);
    error->problem = buffer_take_text(&problems);
    return false;
}

char *suggest(const char *word, const char *const *choices)
{
    const char *nearest = text_nearest(word, choices);
    if (nearest)
        return text_format("; did you mean '%s'?", nearest);
    struct buffer text = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_add_format(&text, "%s%s",
                          i == 0           ? "; expected "
                          : choices[i + 1] ? ", "
                                           : " or ",
                          choices[i]);
    return buffer_take_text(&text);
}
