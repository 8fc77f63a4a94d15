#include "server/envd/files/metadata.h"

#include <ctype.h>
#include <linux/limits.h>
#include <string.h>

#include "common/base/text.h"
#include "server/envd/files/entry.h"

#define HEADER_PREFIX "X-Metadata-"
/* ext4 keeps a file's attributes in one block. */
#define METADATA_SIZE_MAX 4096

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return *text == '\0';
}

bool metadata_of_headers(const struct request *request, struct list *attributes,
                         struct error *error)
{
    auto_list struct list headers = {0};
    request_headers(request, &headers);
    size_t size = 0;
    for (size_t i = 0; i < headers.count; i++) {
        if (strncasecmp(headers.items[i], HEADER_PREFIX, strlen(HEADER_PREFIX)) != 0)
            continue;
        char *value = headers.items[i] + strlen(HEADER_PREFIX);
        if (*value == '=' || !is_printable(value))
            return fail_as(error, ERROR_USAGE, "metadata must have a key, and be printable ASCII");
        auto_free char *name = text_format(METADATA_PREFIX "%s", strsep(&value, "="));
        text_to_lower(name);
        if (pairs_get(attributes, name))
            continue;
        size += strlen(name) + strlen(value);
        if (strlen(name) > XATTR_NAME_MAX || size > METADATA_SIZE_MAX)
            return fail_as(error, ERROR_USAGE,
                           "a file's metadata can have %d bytes, and each key %zu",
                           METADATA_SIZE_MAX, XATTR_NAME_MAX - strlen(METADATA_PREFIX));
        pairs_set(attributes, name, value);
    }
    return true;
}
