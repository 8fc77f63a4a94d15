/* Lower-case hexadecimal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

/* `text` needs room for 2 * size + 1 bytes. */
static inline void hex_encode(const void *data, size_t size, char *text)
{
    const unsigned char *bytes = data;
    for (size_t i = 0; i < size; i++) {
        *text++ = HEX_DIGITS[bytes[i] >> 4];
        *text++ = HEX_DIGITS[bytes[i] & 15];
    }
    *text = '\0';
}

/* Whether `text` spells exactly `size` bytes. */
static inline bool hex_decode(const char *text, void *data, size_t size)
{
    if (strspn(text, HEX_DIGITS) != 2 * size || text[2 * size] != '\0')
        return false;
    unsigned char *bytes = data;
    for (size_t i = 0; i < 2 * size; i++) {
        int digit = text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10;
        bytes[i / 2] = (unsigned char)(i % 2 ? bytes[i / 2] | digit : digit << 4);
    }
    return true;
}
