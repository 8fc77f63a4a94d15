#include "server/templates/words.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/path.h"
#include "spec/values.h"

static unsigned code_point(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned point = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | (bytes[i] & 0x3fU);
    return point;
}

/* JSON's spelling will not do: YAML has more line ends and controls, and no surrogates. */
void word_add_quoted(struct buffer *yaml, const char *text)
{
    buffer_add_text(yaml, "\"");
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = text_character_length(text, (size_t)(end - text)) ?: 1;
        unsigned point = code_point(text, length);
        if (point < ' ' || point > '~' || point == '"' || point == '\\')
            buffer_add_format(yaml, point <= 0xff ? "\\x%02x" : "\\U%08x", point);
        else
            buffer_add(yaml, text, 1);
        text += length;
    }
    buffer_add_text(yaml, "\"");
}

static size_t name_length(const char *text)
{
    return strspn(text, DIGITS) > 0 ? 0 : strspn(text, ALPHANUMERIC "_");
}

/* `text` follows a dollar sign. Gives how much of it was taken. */
static size_t add_variable(struct buffer *result, const char *text, enum expanding expanding,
                           const char *home)
{
    int length = (int)name_length(text);
    if (text_starts_with(text, "{HOME}") || (length == 4 && text_starts_with(text, "HOME"))) {
        buffer_add_format(result, "${HOME-%s}", home);
        return length ? strlen("HOME") : strlen("{HOME}");
    }
    if (length > 0 && expanding == EXPAND_PATH) {
        buffer_add_format(result, "${%.*s-$$%.*s}", length, text, length, text);
        return (size_t)length;
    }
    if (*text == '$') {
        buffer_add_text(result, "$$$$");
        return 1;
    }
    bool is_variable = length > 0 || (*text == '{' && name_length(text + 1) > 0);
    buffer_add_text(result, is_variable ? "$" : "$$");
    return 0;
}

char *word_with_variables(const char *text, enum expanding expanding, const char *home)
{
    struct buffer result = {0};
    while (*text) {
        bool is_escaped = expanding != EXPAND_NOTHING && text_starts_with(text, "\\$");
        text += is_escaped;
        if (*text++ != '$')
            buffer_add(&result, text - 1, 1);
        else if (is_escaped || expanding == EXPAND_NOTHING)
            buffer_add_text(&result, "$$");
        else
            text += add_variable(&result, text, expanding, home);
    }
    return buffer_take_text(&result);
}

/* By the rules of the SDKs' libraries, which also know {a,b} and @(a|b). */
static bool is_wildcard(const char *text)
{
    size_t inside = strcspn(text, "}");
    return strchr("*?", *text) || (*text == '[' && text[strcspn(text, "]/")] == ']') ||
           (strchr("@+!", *text) && text[1] == '(') ||
           (*text == '{' && text[inside] &&
            (memchr(text, ',', inside) || memmem(text, inside, "..", 2)));
}

char *word_above_wildcards(const char *pattern)
{
    const char *next = pattern;
    while (*next && !is_wildcard(next))
        next += *next == '\\' && next[1] ? 2 : 1;
    while (*next && next > pattern && next[-1] != '/')
        next--;
    auto_free char *above = text_copy_span(pattern, (size_t)(next - pattern));
    return path_clean(above);
}
