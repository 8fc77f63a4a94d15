#include "common/url.h"

#include <curl/curl.h>
#include <string.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/text.h"
#include "common/userinfo.h"

DEFINE_POINTER_CLEANUP(CURLU, curl_url_cleanup)
#define auto_parsed CLEANUP(curl_url_cleanup_pointer)

static char *take_from_curl(char *text)
{
    char *copy = text ? text_copy_span(text, strlen(text)) : text_copy_span("", 0);
    curl_free(text);
    return copy;
}

static char *part_of(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *found = NULL;
    curl_url_get(parsed, part, &found, flags);
    return take_from_curl(found);
}

/* A URL whose user information libcurl finds elsewhere than userinfo_find() could not be guarded.
 */
static char *part_of_any(const char *text, CURLUPart part)
{
    auto_free char *bare = userinfo_remove(text);
    auto_parsed CURLU *parsed = curl_url();
    if (curl_url_set(parsed, CURLUPART_URL, bare, CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK)
        return NULL;
    auto_free char *user = part_of(parsed, CURLUPART_USER, 0);
    auto_free char *password = part_of(parsed, CURLUPART_PASSWORD, 0);
    auto_free char *found = part_of(parsed, part, CURLU_DEFAULT_PORT);
    return *found && !*user && !*password ? take_pointer(found) : NULL;
}

char *url_host(const char *text)
{
    return part_of_any(text, CURLUPART_HOST);
}

char *url_endpoint(const char *text)
{
    auto_free char *host = url_host(text);
    auto_free char *port = part_of_any(text, CURLUPART_PORT);
    /* The schemes that libcurl has no port for are those of SOCKS proxies. */
    return host ? text_format("%s:%s", host, port ? port : "1080") : NULL;
}

char *url_decode(const char *text)
{
    return take_from_curl(curl_easy_unescape(NULL, text, 0, NULL));
}
