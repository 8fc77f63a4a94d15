#include "server/http/route.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/text.h"

static bool matches(const char *pattern, const char *path, struct list *parameters)
{
    for (; *pattern; pattern++) {
        if (text_equal(pattern, "**"))
            return true;
        if (*pattern != '*') {
            if (*path++ != *pattern)
                return false;
            continue;
        }
        size_t length = strcspn(path, "/");
        if (length == 0)
            return false;
        /* Decoded only now, so that a name may hold a slash. */
        char *name = text_copy_span(path, length);
        MHD_http_unescape(name);
        list_add_owned(parameters, name);
        path += length;
    }
    return *path == '\0';
}

bool route_find(const struct route *routes, const char *method, const char *path,
                const struct route **route, struct list *parameters, struct error *error)
{
    bool path_is_known = false;
    for (; routes->pattern; routes++) {
        list_clear(parameters);
        if (!matches(routes->pattern, path, parameters))
            continue;
        path_is_known = true;
        if (!routes->method || text_equal(routes->method, method)) {
            *route = routes;
            return true;
        }
    }
    if (path_is_known)
        return fail_status(error, 405, "%s does not take %s", path, method);
    /* The SDKs would take a 404 to mean that there was nothing to do. */
    error_set_status(error, 501, "hardtack does not serve %s %s", method, path);
    return fail_hint(error, "docs/reference/api.md lists what it does");
}
