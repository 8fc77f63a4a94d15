#include "common/base/escape.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

static bool is_control(const unsigned char *character, size_t length)
{
    if (length == 2)
        return character[0] == 0xc2 && character[1] < 0xa0;
    return character[0] < ' ' || character[0] == 0x7f;
}

void escape_line(const char *text, char *line, size_t size)
{
    size_t used = 0;
    size_t left = strlen(text);
    while (left > 0 && used + sizeof "\\xff..." <= size) {
        size_t length = text_character_length(text, left);
        if (length == 0 || is_control((const unsigned char *)text, length)) {
            used += (size_t)sprintf(line + used, "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            memcpy(line + used, text, length);
            used += length;
        }
        text += length;
        left -= length;
    }
    snprintf(line + used, size - used, "%s", left > 0 ? "..." : "");
}
