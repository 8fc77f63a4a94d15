/*
 * The host of each request of HTTP/1. To find the next request, bodies are followed too, and
 * whatever two servers might frame differently is refused: it could hide a request in a body.
 */
#include <ctype.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/list.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "network/filter/site.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define TOKEN LETTERS DIGITS "!#$%&'*+-.^_`|~"
#define BLANKS " \t"
/* No number with so many digits overflows. */
#define LENGTH_DIGITS_MAX 15

static void object_to_malformed(struct site_reader *site)
{
    site_object(site, "its HTTP request is malformed or ambiguous");
}

/* What follows SCHEME://, or NULL. */
static const char *after_scheme(const char *target)
{
    return text_after(target + strspn(target, LETTERS DIGITS "+-."), "://");
}

bool site_begins_as_request(const struct site_reader *site)
{
    const char *line = buffer_text(&site->held);
    size_t method = strspn(line, TOKEN);
    const char *target = line + method + strspn(line + method, BLANKS "\v\f");
    return method > 0 && target > line + method &&
           (*target == '/' || *target == '*' || after_scheme(target));
}

bool site_holds_request(const struct site_reader *site)
{
    const char *line = buffer_text(&site->held);
    size_t end = site->held.size;
    /* HTTP/0.9 has GET alone, and no version. */
    if (site_begins_as_request(site) &&
        (text_starts_with(line, "GET") || strcasestr(line, "HTTP/") ||
         memmem(line, end, " HTTP/", 6)))
        return true;
    /* Binary protocols may carry any text, but nearly all have a NUL before it. */
    if (strlen(line) < end)
        return false;
    while (end > 0 && (!isgraph((unsigned char)line[end - 1]) || strchr(DIGITS ".", line[end - 1])))
        end--;
    return end >= strlen("HTTP/") && strncasecmp(line + end - strlen("HTTP/"), "HTTP/", 5) == 0;
}

static void show_authority(struct site_reader *site, const char *text, size_t length)
{
    const char *colon = memchr(text, ':', length);
    if (colon && colon + 1 + strspn(colon + 1, DIGITS) == text + length)
        length = (size_t)(colon - text);
    site_show_name(site, text, length);
    site->request.has_host = true;
}

static void take_request_line(struct site_reader *site, const char *line)
{
    auto_list struct list words = {0};
    list_add_split(&words, line, BLANKS);
    if (words.count == 0)
        return;
    const char *version = words.count == 3 ? words.items[2] : "";
    if (text_equal(version, "HTTP/2.0")) {
        site_object(site, "HTTP/2 without TLS needs a rule that allows the address");
        return;
    }
    bool is_current = text_equal(version, "HTTP/1.1");
    if (!is_current && !text_equal(version, "HTTP/1.0")) {
        object_to_malformed(site);
        return;
    }
    const char *target = words.items[1];
    bool tunnels = strcasecmp(words.items[0], "CONNECT") == 0;
    site->request = (struct site_request){.may_be_chunked = is_current, .may_switch = tunnels};
    site->stage = SITE_HEADERS;
    if (tunnels)
        show_authority(site, target, strlen(target));
    else if (after_scheme(target))
        show_authority(site, after_scheme(target), strcspn(after_scheme(target), "/"));
    else if (*target != '/' && !text_equal(target, "*"))
        object_to_malformed(site);
}

static void take_header(struct site_reader *site, char *line)
{
    struct site_request *request = &site->request;
    size_t length = strspn(line, TOKEN);
    if (length == 0 || line[length] != ':') {
        object_to_malformed(site);
        return;
    }
    line[length] = '\0';
    const char *value = line + length + 1 + strspn(line + length + 1, BLANKS);
    bool is_length = strcasecmp(line, "Content-Length") == 0;
    bool is_encoding = strcasecmp(line, "Transfer-Encoding") == 0;
    size_t digits = strspn(value, DIGITS);
    if (strcasecmp(line, "Host") == 0) {
        show_authority(site, value, strlen(value));
    } else if (strcasecmp(line, "Upgrade") == 0) {
        request->may_switch = true;
    } else if (is_length && !request->is_chunked && digits > 0 && digits <= LENGTH_DIGITS_MAX &&
               !value[digits] &&
               (!request->has_length || request->length == strtoull(value, NULL, 10))) {
        request->length = strtoull(value, NULL, 10);
        request->has_length = true;
    } else if (is_encoding && request->may_be_chunked && !request->has_length &&
               !request->is_chunked && strcasecmp(value, "chunked") == 0) {
        request->is_chunked = true;
    } else if (is_length || is_encoding) {
        object_to_malformed(site);
    }
}

/* A server that declines to switch reads on, so what follows is still looked at, as if new. */
static void end_request(struct site_reader *site)
{
    site->stage = site->request.may_switch ? SITE_OPENING : SITE_REQUEST_LINE;
    site->opening_size = 0;
}

static void end_headers(struct site_reader *site)
{
    site->skipped = site->request.length;
    if (!site->request.has_host)
        site_object(site, "its HTTP request shows no Host");
    else if (site->request.is_chunked)
        site->stage = SITE_CHUNK_SIZE;
    else
        end_request(site);
}

static void take_chunk_size(struct site_reader *site, const char *line)
{
    size_t digits = strspn(line, DIGITS "abcdefABCDEF");
    /* A leading zero is harmless, and some clients pad with many. */
    bool fits = digits - smaller(strspn(line, "0"), digits) <= LENGTH_DIGITS_MAX;
    if (digits == 0 || !fits || (line[digits] && line[digits] != ';'))
        object_to_malformed(site);
    site->skipped = strtoull(line, NULL, 16);
    site->stage = site->skipped > 0 ? SITE_CHUNK_END : SITE_TRAILERS;
}

void site_take_line(struct site_reader *site)
{
    char *line = site->held.data;
    size_t length = site->held.size - 1;
    bool has_return = length > 0 && line[length - 1] == '\r';
    bool is_sound = line[length] == '\n' && strcspn(line, "\r\n") == length - has_return;
    length -= has_return;
    bool is_empty = length == 0;
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    line[length] = '\0';

    bool is_in_head = site->stage == SITE_REQUEST_LINE || site->stage == SITE_HEADERS;
    if (!is_sound || (!is_in_head && !has_return) || (site->stage == SITE_CHUNK_END && !is_empty))
        object_to_malformed(site);
    else if (site->stage == SITE_REQUEST_LINE)
        take_request_line(site, line);
    else if (site->stage == SITE_CHUNK_SIZE)
        take_chunk_size(site, line);
    else if (site->stage == SITE_CHUNK_END)
        site->stage = SITE_CHUNK_SIZE;
    else if (!is_empty)
        take_header(site, line);
    else if (site->stage == SITE_HEADERS)
        end_headers(site);
    else
        end_request(site);
    buffer_clear(&site->held);
}

void site_read_http(struct site_reader *site, struct reader *input)
{
    const unsigned char *end = memchr(input->next, '\n', input->left);
    size_t size = end ? (size_t)(end + 1 - input->next) : input->left;
    buffer_add(&site->held, reader_bytes(input, size), size);
    if (site->held.size > SITE_MESSAGE_MAX)
        site_object(site, "a line of its HTTP request is too long");
    else if (end)
        site_take_line(site);
}
