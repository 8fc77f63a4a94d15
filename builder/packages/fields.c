#include "builder/packages/fields.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"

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
