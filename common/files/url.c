#include "common/files/url.h"

#include <curl/curl.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"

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

bool url_parse(const char *text, const struct url *base, struct url *url, struct error *error)
{
    auto_parsed CURLU *parsed = curl_url();
    if (base)
        curl_url_set(parsed, CURLUPART_URL, base->text, 0);
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, text, 0);
    if (code != CURLUE_OK)
        return fail(error, "the URL is malformed: %s", curl_url_strerror(code));
    auto_free char *scheme = part_of(parsed, CURLUPART_SCHEME, 0);
    if (!text_equal(scheme, "http") && !text_equal(scheme, "https"))
        return fail(error, "the URL's scheme is %s, and only http and https can be used", scheme);

    url->secure = text_equal(scheme, "https");
    url->host = part_of(parsed, CURLUPART_HOST, 0);
    url->port = part_of(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    curl_url_set(parsed, CURLUPART_FRAGMENT, NULL, 0);
    url->text = part_of(parsed, CURLUPART_URL, 0);
    curl_url_set(parsed, CURLUPART_USER, NULL, 0);
    curl_url_set(parsed, CURLUPART_PASSWORD, NULL, 0);
    curl_url_set(parsed, CURLUPART_QUERY, NULL, 0);
    url->shown = part_of(parsed, CURLUPART_URL, 0);
    return true;
}

void url_clear(struct url *url)
{
    free(url->text);
    free(url->host);
    free(url->port);
    free(url->shown);
    *url = (struct url){0};
}

bool url_same_origin(const struct url *first, const struct url *second)
{
    return first->secure == second->secure && strcasecmp(first->host, second->host) == 0 &&
           text_equal(first->port, second->port);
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

char *url_escape(const char *text)
{
    return take_from_curl(curl_easy_escape(NULL, text, 0));
}
