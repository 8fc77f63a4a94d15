#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/memory.h"

/* Longer words are not compared: nobody mistypes a name of that length. */
#define NEAREST_LENGTH_MAX 64

char *text_copy(const char *text)
{
    return text ? text_copy_span(text, strlen(text)) : NULL;
}

char *text_copy_span(const char *text, size_t length)
{
    char *copy = allocate(length + 1);
    if (length > 0)
        memcpy(copy, text, length);
    return copy;
}

char *text_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? text_copy_span(format, strlen(format)) : text;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vformat(format, arguments);
    va_end(arguments);
    return text;
}

char *text_replace(const char *text, const char *old, const char *new)
{
    struct buffer result = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        buffer_add_format(&result, "%.*s%s", (int)(found - text), text, new);
    buffer_add_text(&result, text);
    return buffer_take_text(&result);
}

bool text_equal(const char *first, const char *second)
{
    return first && second ? strcmp(first, second) == 0 : first == second;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

void text_to_lower(char *text)
{
    for (; *text; text++) {
        if (*text >= 'A' && *text <= 'Z')
            *text += 'a' - 'A';
    }
}

size_t text_character_length(const char *text, size_t available)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (available == 0)
        return 0;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available)
        return 0;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

size_t text_whole_characters(const char *text, size_t length)
{
    for (size_t count = 1; count <= 3 && count <= length; count++) {
        unsigned char byte = (unsigned char)text[length - count];
        size_t needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
        if ((byte & 0xc0) != 0x80)
            return byte >= 0xc2 && byte <= 0xf4 && count < needed ? length - count : length;
    }
    return length;
}

static bool is_control(const char *character)
{
    const unsigned char *bytes = (const unsigned char *)character;
    if (bytes[0] == '\t' || bytes[0] == '\n')
        return false;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

char *text_printable(const char *text, size_t length)
{
    char *result = allocate(length + 1);
    char *end = result;
    for (size_t i = 0; i < length;) {
        size_t size = text_character_length(text + i, length - i);
        if (size > 0 && !is_control(text + i))
            end = mempcpy(end, text + i, size);
        else if (text[i] != '\r')
            *end++ = '?';
        i += size > 0 ? size : 1;
    }
    return result;
}

/* Edits from one word to the other, where swapping two neighbours counts as one. */
static size_t edit_distance(const char *first, const char *second)
{
    size_t rows = strlen(first);
    size_t columns = strlen(second);
    if (rows > NEAREST_LENGTH_MAX || columns > NEAREST_LENGTH_MAX)
        return SIZE_MAX;
    unsigned char cost[NEAREST_LENGTH_MAX + 1][NEAREST_LENGTH_MAX + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            uint64_t best = i + j;
            if (i > 0 && j > 0) {
                best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = smaller(best, cost[i - 1][j - 1] + (first[i - 1] != second[j - 1]));
            }
            if (i > 1 && j > 1 && first[i - 1] == second[j - 2] && first[i - 2] == second[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    const char *nearest = NULL;
    size_t limit = strlen(word) / 3 + 2;
    for (; *candidates; candidates++) {
        size_t distance = strcasecmp(word, *candidates) == 0 ? 0 : edit_distance(word, *candidates);
        if (distance < limit && distance < strlen(*candidates)) {
            limit = distance;
            nearest = *candidates;
        }
    }
    return nearest;
}
