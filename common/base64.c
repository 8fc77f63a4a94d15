#include "common/base64.h"

#include <openssl/evp.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/memory.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"

char *base64_encode(const void *data, size_t size)
{
    unsigned char *text = allocate(size / 3 * 4 + 5);
    EVP_EncodeBlock(text, data, (int)size);
    return (char *)text;
}

bool base64_decode(const char *text, struct buffer *bytes, struct error *error)
{
    size_t length = strspn(text, LETTERS);
    size_t padding = strspn(text + length, "=");
    size_t whole = round_up(length, 4);
    if (text[length + padding] != '\0' || length % 4 == 1 ||
        (padding > 0 && length + padding != whole))
        return fail_as(error, ERROR_USAGE, "it is not base64");
    auto_free unsigned char *plain = allocate(whole + 1);
    memset(plain, 'A', whole);
    for (size_t i = 0; i < length; i++)
        plain[i] = text[i] == '-' ? '+' : text[i] == '_' ? '/' : (unsigned char)text[i];
    EVP_DecodeBlock((unsigned char *)buffer_reserve(bytes, whole / 4 * 3), plain, (int)whole);
    buffer_commit(bytes, length * 3 / 4);
    return true;
}
