#include "builder/packages/url.h"

#include <ctype.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/text.h"

/* SCHEME:// ends at `start`, USER:PASSWORD@ at `host`, and HOST:PORT at `end`. */
struct authority {
    const char *start;
    const char *host;
    const char *port; /* its colon, or `end` */
    const char *end;
};

static struct authority find_authority(const char *url)
{
    const char *slashes = strstr(url, "://");
    const char *start = slashes ? slashes + 3 : url;
    const char *end = start + strcspn(start, "/?#");
    const char *at = memrchr(start, '@', (size_t)(end - start));
    const char *host = at ? at + 1 : start;
    const char *bracket = memchr(host, ']', (size_t)(end - host));
    const char *from = bracket ? bracket : host;
    const char *port = memchr(from, ':', (size_t)(end - from));
    return (struct authority){start, host, port ? port : end, end};
}

char *url_host(const char *url)
{
    struct authority parts = find_authority(url);
    if (parts.port == parts.host || text_starts_with(url, "file:"))
        return NULL;
    return text_copy_span(parts.host, (size_t)(parts.port - parts.host));
}

char *url_endpoint(const char *url)
{
    struct authority parts = find_authority(url);
    auto_free char *host = url_host(url);
    if (!host)
        return NULL;
    if (parts.end - parts.port > 1)
        return text_copy_span(parts.host, (size_t)(parts.end - parts.host));
    int port = text_starts_with(url, "https:") ? 443 : text_starts_with(url, "socks") ? 1080 : 80;
    return text_format("%s:%d", host, port);
}

char *url_password(const char *url)
{
    struct authority parts = find_authority(url);
    const char *colon = memchr(parts.start, ':', (size_t)(parts.host - parts.start));
    if (!colon || colon + 2 == parts.host)
        return NULL;
    return text_copy_span(colon + 1, (size_t)(parts.host - colon - 2));
}

char *url_without_credentials(const char *url)
{
    struct authority parts = find_authority(url);
    return text_format("%.*s%s", (int)(parts.start - url), url, parts.host);
}

char *url_decode(const char *text)
{
    char *decoded = text_copy_span(text, strlen(text));
    char *next = decoded;
    while (*text) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            *next++ = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
            text += 3;
        } else {
            *next++ = *text++;
        }
    }
    *next = '\0';
    return decoded;
}
