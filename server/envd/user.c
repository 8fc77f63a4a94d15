#include "server/envd/user.h"

#include <string.h>

#include "common/base/base64.h"
#include "common/base/text.h"

bool request_user(const struct request *request, char **user, struct error *error)
{
    const char *named = request_query(request, "username");
    const char *header = request_header(request, "Authorization");
    const char *basic = header ? text_after(header, "Basic ") : NULL;
    auto_buffer struct buffer pair = {0};
    if (!named && basic && !base64_decode(basic, &pair, error))
        return fail_context(error, "the Authorization header");
    const char *name = named ? named : buffer_text(&pair);
    size_t length = named ? strlen(name) : strcspn(name, ":");
    *user = length > 0 ? text_copy_span(name, length) : NULL;
    return true;
}
