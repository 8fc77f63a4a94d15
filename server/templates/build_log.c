#include "server/templates/build_log.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/units.h"

static const char *const level_names[] = {"debug", "info", "warn", "error"};

bool log_level_parse(const char *text, enum log_level *level, struct error *error)
{
    for (*level = LEVEL_DEBUG; text && !text_equal(text, level_names[*level]); ++*level) {
        if (*level == LEVEL_ERROR)
            return fail_as(error, ERROR_USAGE, "level is debug, info, warn or error");
    }
    return true;
}

void build_log_add(struct buffer *log, uint64_t now_ms, enum log_level level, const char *message)
{
    buffer_add_format(log, "%" PRIu64 " %c%.*s\n", now_ms, level_names[level][0],
                      (int)strcspn(message, "\n"), message);
}

/* `end` is the line's newline. NULL unless the query wants it. */
static json_t *entry_of(const char *line, const char *end, struct log_query *query)
{
    const char *letter = line + strspn(line, "0123456789") + 1;
    if (letter >= end)
        return NULL;
    enum log_level level = LEVEL_ERROR;
    while (level > LEVEL_DEBUG && level_names[level][0] != *letter)
        level--;
    uint64_t time_ms = strtoull(line, NULL, 10);
    if (level < query->level || time_ms < query->from_ms || time_ms > query->until_ms)
        return NULL;
    if (query->offset > 0) {
        query->offset--;
        return NULL;
    }
    return json_pack("{ss ss so}", "timestamp", show_time(time_ms).text, "level",
                     level_names[level], "message",
                     json_from_bytes(letter + 1, (size_t)(end - letter - 1)));
}

json_t *build_log_entries(const struct buffer *log, struct log_query query)
{
    json_t *entries = json_array();
    const char *first = buffer_text(log);
    const char *last = memrchr(first, '\n', log->size);
    while (last && first <= last && json_array_size(entries) < query.limit) {
        const char *line = first;
        const char *end = last;
        if (query.backward) {
            last = memrchr(first, '\n', (size_t)(end - first));
            line = last ? last + 1 : first;
        } else {
            end = memchr(first, '\n', (size_t)(last - first) + 1);
            first = end + 1;
        }
        json_t *entry = entry_of(line, end, &query);
        if (entry)
            json_array_append_new(entries, entry);
    }
    return entries;
}
