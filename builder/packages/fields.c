#include "builder/packages/fields.h"

#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

#define BLANKS " \t\r"

static char *trimmed(const char *start, const char *end)
{
    while (start < end && strchr(BLANKS, *start))
        start++;
    while (end > start && strchr(BLANKS, end[-1]))
        end--;
    return text_copy_span(start, (size_t)(end - start));
}

bool paragraph_parse(const char **text, struct list *fields)
{
    *text += strspn(*text, "\r\n");
    if (**text == '\0')
        return false;
    while (**text && **text != '\n' && !text_starts_with(*text, "\r\n")) {
        const char *line = *text;
        const char *end = strchrnul(line, '\n');
        const char *colon = memchr(line, ':', (size_t)(end - line));
        *text = *end ? end + 1 : end;
        if (!colon || strchr(BLANKS, *line))
            continue;
        auto_free char *value = trimmed(colon + 1, end);
        list_add_format(fields, "%.*s=%s", (int)(colon - line), line, value);
    }
    return true;
}

void settings_file_parse(const char *text, struct list *pairs)
{
    auto_list struct list lines = {0};
    list_add_split(&lines, text, "\n");
    auto_free char *name = NULL;
    for (size_t i = 0; i < lines.count; i++) {
        auto_free char *line = trimmed(lines.items[i], strchr(lines.items[i], '\0'));
        if (strchr("#;[", *line))
            continue;
        char *equals = strchr(line, '=');
        const char *so_far = name ? pairs_get(pairs, name) : NULL;
        if (so_far && strchr(BLANKS, *lines.items[i]) && (!equals || strchr(line, '?'))) {
            auto_free char *longer = text_format("%s%s%s", so_far, *so_far ? " " : "", line);
            pairs_set(pairs, name, longer);
        } else if (equals && equals > line) {
            free(name);
            name = trimmed(line, equals);
            auto_free char *value = trimmed(equals + 1, strchr(equals, '\0'));
            size_t length = strlen(value);
            bool quoted = length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
            value[length - quoted] = '\0';
            pairs_set(pairs, name, value + quoted);
        }
    }
}
