#include "machine/id.h"

#include <string.h>

#include "common/base/hex.h"
#include "common/base/memory.h"
#include "common/base/random.h"

#define SHORT_ID_LENGTH_MIN 6

bool is_short_id(const char *text)
{
    size_t length = strlen(text);
    return length >= SHORT_ID_LENGTH_MIN && strspn(text, "0123456789") < length &&
           strspn(text, "abcdef") < length;
}

char *new_sandbox_id(void)
{
    unsigned char random[SANDBOX_ID_LENGTH / 2];
    char *id = allocate(SANDBOX_ID_LENGTH + 1);
    do {
        random_fill(random, sizeof random);
        hex_encode(random, SHORT_ID_LENGTH_MIN / 2, id);
    } while (!is_short_id(id));
    hex_encode(random, sizeof random, id);
    return id;
}
