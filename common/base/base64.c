#include "common/base/base64.h"

#include <nettle/base64.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_"

char *base64_encode(const void *data, size_t size)
{
    char *text = allocate(BASE64_ENCODE_RAW_LENGTH(size) + 1);
    if (size > 0)
        base64_encode_raw(text, size, data);
    return text;
}

bool base64_decode(const char *text, struct buffer *bytes, struct error *error)
{
    size_t length = strspn(text, LETTERS);
    size_t padding = strspn(text + length, "=");
    if (text[length + padding] != '\0' || length % 4 == 1 ||
        (padding > 0 && length + padding != round_up(length, 4)))
        return fail_as(error, ERROR_USAGE, "it is not base64");
    auto_free char *plain = allocate(length + 1);
    for (size_t i = 0; i < length; i++)
        plain[i] = (char)(text[i] == '-' ? '+' : text[i] == '_' ? '/' : text[i]);
    struct base64_decode_ctx context;
    size_t size = BASE64_DECODE_LENGTH(length);
    base64_decode_init(&context);
    base64_decode_update(&context, &size, (uint8_t *)buffer_reserve(bytes, size), length, plain);
    buffer_commit(bytes, size);
    return true;
}
