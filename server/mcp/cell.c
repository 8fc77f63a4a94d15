#include "server/mcp/cell.h"

#include <string.h>

#include "common/base/base64.h"
#include "common/base/text.h"

/* A line holds a value in all its forms, so this is well above the largest image that is shown. */
#define LINE_SIZE_MAX (32 * MIB)
/* More would crowd out the rest of a conversation. */
#define IMAGE_COUNT_MAX 20

struct cell cell_new(size_t output_limit)
{
    return (struct cell){.lines.limit = LINE_SIZE_MAX,
                         .output.limit = output_limit,
                         .messages.limit = output_limit,
                         .traceback.limit = output_limit};
}

static void add_output(struct cell *cell, const char *text, size_t size)
{
    if (size == 0)
        return;
    excerpt_add(&cell->output, text, size);
    cell->has_open_line = text[size - 1] != '\n';
}

static void add_line(struct cell *cell, const char *text, size_t size)
{
    add_output(cell, "\n", cell->has_open_line);
    add_output(cell, text, size);
    add_output(cell, "\n", cell->has_open_line);
}

static void add_note(struct cell *cell, const char *note)
{
    add_line(cell, note, strlen(note));
}

static const json_t *first_text(const json_t *event, const char *const *keys)
{
    for (; *keys; keys++) {
        if (json_string_length(json_object_get(event, *keys)) > 0)
            return json_object_get(event, *keys);
    }
    return NULL;
}

static void add_value(struct cell *cell, const json_t *event)
{
    const json_t *image = first_text(event, (const char *const[]){"png", "jpeg", NULL});
    const json_t *text =
        first_text(event, (const char *const[]){"markdown", "text", "html", "latex", "svg", NULL});
    auto_buffer struct buffer bytes = {0};
    auto_error struct error ignored = {0};
    if (image && json_array_size(cell->images.content) >= IMAGE_COUNT_MAX)
        add_note(cell, "[an image was left out: there are too many]");
    else if (image && base64_decode(json_string_value(image), &bytes, &ignored))
        result_add_image(&cell->images, &bytes);
    else if (text)
        add_line(cell, json_string_value(text), json_string_length(text));
}

static void add_event(struct cell *cell, const json_t *event)
{
    const char *type = json_string_value(json_object_get(event, "type"));
    const json_t *text =
        first_text(event, (const char *const[]){"text", "traceback", "value", "name", NULL});
    if (text_equal(type, "result"))
        add_value(cell, event);
    else if (text_equal(type, "stdout"))
        add_output(cell, json_string_value(text), json_string_length(text));
    else if (text && (text_equal(type, "stderr") || text_equal(type, "error")))
        excerpt_add(text_equal(type, "error") ? &cell->traceback : &cell->messages,
                    json_string_value(text), json_string_length(text));
    cell->ended |= text_equal(type, "end_of_execution");
}

static void replace_escape(char *escape)
{
    static const char replacement[] = {'\\', 'u', 'f', 'f', 'f', 'd'};
    memcpy(escape, replacement, sizeof replacement);
}

/* Python writes half a surrogate pair for a byte that is not UTF-8, and jansson refuses that. */
static void replace_lone_surrogates(struct buffer *line)
{
    char *previous_high = NULL;
    for (char *next = line->data; (next = strchr(next, '\\')) && next[1]; next += 2) {
        bool is_surrogate = next[1] == 'u' && next[2] == 'd' && strnlen(next, 6) == 6;
        bool is_low = is_surrogate && next[3] >= 'c';
        bool completes = is_low && previous_high && previous_high + 6 == next;
        if (previous_high && !completes)
            replace_escape(previous_high);
        if (is_low && !completes)
            replace_escape(next);
        previous_high = is_surrogate && !is_low && next[3] >= '8' ? next : NULL;
    }
    if (previous_high)
        replace_escape(previous_high);
}

void cell_add(struct cell *cell, struct reader bytes)
{
    struct buffer *line = &cell->lines.line;
    while (lines_next(&cell->lines, &bytes)) {
        if (cell->lines.too_long)
            add_note(cell, "[a value was left out: it is too large]");
        if (line->size == 0)
            continue;
        replace_lone_surrogates(line);
        json_auto_t *event =
            json_loadb(line->data, line->size, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
        if (event)
            add_event(cell, event);
        else
            add_note(cell, "[a value was left out: it is not JSON]");
    }
}

void cell_show(const struct cell *cell, struct result *result)
{
    result_add_excerpt(result, NULL, &cell->output);
    result_add_excerpt(result, "stderr", &cell->messages);
    if (cell->images.content && !result->content)
        result->content = json_array();
    json_array_extend(result->content, cell->images.content);
    result_add_excerpt(result, NULL, &cell->traceback);
    result->is_error |= cell->traceback.size > 0;
}

void cell_clear(struct cell *cell)
{
    lines_clear(&cell->lines);
    excerpt_clear(&cell->output);
    excerpt_clear(&cell->messages);
    excerpt_clear(&cell->traceback);
    json_decref(cell->images.content);
}
