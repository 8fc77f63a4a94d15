#include "network/proxy/request.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"

/* With the values in it. */
#define FILLED_HEAD_MAX (2 * MESSAGE_HEAD_MAX)

static bool refuse(struct error *error, llhttp_status_t status, const char *reason)
{
    error_set(error, ERROR_FAILURE, "%s", reason);
    error->http_status = status;
    return false;
}

static size_t count_of(const struct list *headers, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < headers->count; i++)
        count += header_value(headers->items[i], name) != NULL;
    return count;
}

static bool names_host(const char *host, const char *name)
{
    if (strncasecmp(host, name, strlen(name)) != 0)
        return false;
    const char *rest = host + strlen(name);
    rest += *rest == '.';
    return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static bool check(const struct message *request, const char *name, struct error *error)
{
    const struct list *headers = &request->headers;
    const char *target = buffer_text(&request->subject);
    const char *coding = headers_find(headers, "Transfer-Encoding");
    if (request->parser.method == HTTP_CONNECT || request->parser.method == HTTP_TRACE)
        return refuse(error, HTTP_STATUS_METHOD_NOT_ALLOWED, "CONNECT and TRACE are not carried");
    if ((*target != '/' && !text_equal(target, "*")) || strpbrk(target, " \t"))
        return refuse(error, HTTP_STATUS_BAD_REQUEST, "its target is not a path");
    if (count_of(headers, "Host") != 1 || !names_host(headers_find(headers, "Host"), name))
        return refuse(error, HTTP_STATUS_MISDIRECTED_REQUEST,
                      "its Host is not the name that its TLS asked for");
    bool is_plain = coding ? request->is_chunked && strcasecmp(coding, "chunked") == 0 &&
                                 request->parser.http_minor > 0
                           : !request->is_chunked;
    if (!is_plain ||
        count_of(headers, "Transfer-Encoding") + count_of(headers, "Content-Length") > 1)
        return refuse(error, HTTP_STATUS_BAD_REQUEST, "the length of its body is ambiguous");
    return true;
}

/*
 * A server that ignores a body takes it for the next request. That one could have our next head,
 * secrets and all, as its own body.
 */
static enum sequel sequel_of(const struct message *request)
{
    uint8_t method = request->parser.method;
    const struct list *headers = &request->headers;
    bool has_body = request->is_chunked || request->length > 0;
    if (request->parser.http_minor == 0 || headers_have_word(headers, "Connection", "close") ||
        (has_body && method != HTTP_POST && method != HTTP_PUT && method != HTTP_PATCH))
        return SEQUEL_NOTHING;
    /* Only the first is passed on, and an empty one asks the server for no upgrade. */
    if (request->parser.upgrade && text_equal(headers_find(&request->headers, "Upgrade"), ""))
        return SEQUEL_NOTHING;
    return !has_body && request->parser.upgrade ? SEQUEL_UPGRADE : SEQUEL_REQUEST;
}

static bool is_ours_to_write(const char *header, const struct grant *grant)
{
    auto_free char *name = text_copy_span(header, strcspn(header, "="));
    return header_is_for_one_hop(&(struct list){0}, name) || headers_find(&grant->headers, name);
}

/* A value could not be hidden in a compressed reply. */
static void add_offers(const struct list *offers, bool has_secret, struct buffer *head)
{
    for (size_t i = 0; !has_secret && i < offers->count; i++)
        head_add_header(head, offers->items[i]);
    if (has_secret)
        head_add_header(head, "Accept-Encoding=identity");
}

static void add_framing(const struct message *request, enum sequel sequel, struct buffer *head)
{
    if (request->is_chunked)
        head_add_header(head, "Transfer-Encoding=chunked");
    else if (headers_find(&request->headers, "Content-Length"))
        buffer_add_format(head, "Content-Length: %" PRIu64 "\r\n", request->length);
    if (sequel == SEQUEL_NOTHING)
        head_add_header(head, "Connection=close");
    if (sequel == SEQUEL_UPGRADE)
        buffer_add_format(head, "Connection: Upgrade\r\nUpgrade: %s\r\n",
                          headers_find(&request->headers, "Upgrade") ?: "");
    buffer_add_text(head, "\r\n");
}

bool request_write_head(const struct message *request, const char *name, const struct grant *grant,
                        struct buffer *head, enum sequel *sequel, struct error *error)
{
    if (!check(request, name, error))
        return false;
    buffer_add_format(head, "%s %s HTTP/1.%d\r\n", llhttp_method_name(request->parser.method),
                      request->subject.data, request->parser.http_minor > 0);
    bool has_secret = grant->headers.count > 0;
    auto_list struct list offers = {0};
    for (size_t i = 0; i < request->headers.count; i++) {
        const char *header = request->headers.items[i];
        if (is_ours_to_write(header, grant))
            continue;
        if (header_value(header, "Accept-Encoding") ||
            header_value(header, "Sec-WebSocket-Extensions")) {
            list_add(&offers, header);
            continue;
        }
        auto_free char *filled = grant_fill(grant, header);
        has_secret |= !text_equal(filled, header);
        head_add_header(head, filled);
        if (head->size > FILLED_HEAD_MAX)
            return refuse(error, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE,
                          "its headers are too long with the secrets in them");
    }
    for (size_t i = 0; i < grant->headers.count; i++)
        head_add_header(head, grant->headers.items[i]);
    add_offers(&offers, has_secret && grant->mask.texts.count > 0, head);
    *sequel = sequel_of(request);
    add_framing(request, *sequel, head);
    return true;
}
