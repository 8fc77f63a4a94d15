/*
 * All that stands between :// and @ in a URL is secret: a token often has the place of the user.
 * These find it in any text, such as a command or a message, and need no library.
 */
#pragma once

#include <string.h>

#include "common/base/buffer.h"

/* The first user information in the text, without its @; or NULL. */
static inline const char *userinfo_find(const char *text, size_t *length)
{
    while ((text = strstr(text, "://"))) {
        text += strlen("://");
        /* The last one, as pip and npm take a bare @ in a name or a password. */
        const char *at = memrchr(text, '@', strcspn(text, "/?#\" \t\r\n"));
        if (at && at > text) {
            *length = (size_t)(at - text);
            return text;
        }
    }
    return NULL;
}

static inline char *userinfo_replace(const char *text, const char *replacement)
{
    struct buffer result = {0};
    size_t length = 0;
    for (const char *found; (found = userinfo_find(text, &length)); text = found + length + 1) {
        buffer_add(&result, text, (size_t)(found - text));
        /* What is hidden already keeps its width, as a caret may point past it. */
        if (*replacement && strspn(found, "*") == length)
            buffer_add(&result, found, length + 1);
        else
            buffer_add_text(&result, replacement);
    }
    buffer_add_text(&result, text);
    return buffer_take_text(&result);
}

/* The text with ***@ in place of each. */
static inline char *userinfo_hide(const char *text)
{
    return userinfo_replace(text, "***@");
}

/* The text without them, and otherwise as it was spelt. */
static inline char *userinfo_remove(const char *text)
{
    return userinfo_replace(text, "");
}
