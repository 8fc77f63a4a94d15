#include "bundle/registry/url.h"

#include <curl/curl.h>
#include <string.h>

#include "common/buffer.h"
#include "common/cleanup.h"
#include "common/list.h"
#include "common/text.h"

DEFINE_POINTER_CLEANUP(CURLU, curl_url_cleanup)

static char *part_of(CURLU *parsed, CURLUPart part, unsigned flags)
{
    char *found = NULL;
    curl_url_get(parsed, part, &found, flags);
    char *copy = text_copy(found ? found : "");
    curl_free(found);
    return copy;
}

bool url_parse(const char *text, const struct url *base, struct url *url, struct error *error)
{
    CLEANUP(curl_url_cleanup_pointer) CURLU *parsed = curl_url();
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

bool url_plain_is_asked_for(const struct url *url)
{
    const char *setting = getenv("HARDTACK_PLAIN_HTTP");
    auto_list struct list hosts = {0};
    list_add_split(&hosts, setting ? setting : "", ", ");
    auto_free char *with_port = text_format("%s:%s", url->host, url->port);
    for (size_t i = 0; i < hosts.count; i++) {
        if (strcasecmp(hosts.items[i], url->host) == 0 ||
            strcasecmp(hosts.items[i], with_port) == 0)
            return true;
    }
    return false;
}

char *url_escape(const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    struct buffer copy = {0};
    buffer_add_text(&copy, escaped ? escaped : "");
    curl_free(escaped);
    return buffer_take_text(&copy);
}
