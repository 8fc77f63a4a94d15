#include "bundle/registry/challenge.h"

#include <string.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"

#define BLANKS " \t"

static char *take_value(const char **next)
{
    const char *text = *next;
    if (*text != '"') {
        *next += strcspn(text, "," BLANKS);
        return text_copy_span(text, (size_t)(*next - text));
    }
    struct buffer value = {0};
    for (text++; *text && *text != '"'; text++) {
        if (*text == '\\' && text[1])
            text++;
        buffer_add(&value, text, 1);
    }
    *next = text + (*text == '"');
    return buffer_take_text(&value);
}

bool challenge_find(const char *header, const char *scheme, struct list *parameters)
{
    /* Commas part both challenges and parameters: a word with no = after it begins a challenge. */
    bool found = false;
    const char *next = header;
    while (*(next += strspn(next, "," BLANKS))) {
        auto_free char *word = text_copy_span(next, strcspn(next, ",=" BLANKS));
        next += strlen(word);
        next += strspn(next, BLANKS);
        if (*next != '=') {
            if (found)
                break;
            found = strcasecmp(word, scheme) == 0;
            continue;
        }
        next += 1 + strspn(next + 1, BLANKS);
        auto_free char *value = take_value(&next);
        text_to_lower(word);
        if (found && word[0])
            list_add_format(parameters, "%s=%s", word, value);
    }
    return found;
}
