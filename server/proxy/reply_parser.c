#include "server/proxy/reply_parser.h"

#include <string.h>
#include <strings.h>

#include "common/base/cleanup.h"
#include "common/base/reader.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/proxy/headers.h"

#define STATUS_START "HTTP/1."
#define BLANKS " \t"
/* So that a chunk's size fits in 63 bits. */
#define CHUNK_DIGITS_MAX 15

static bool fail_not_http(struct error *error)
{
    return fail(error, "it is not plain HTTP/1");
}

static bool take_status(struct reply_parser *parser, const char *line, struct error *error)
{
    const char *rest = text_after(line, STATUS_START "1 ");
    rest = rest ? rest : text_after(line, STATUS_START "0 ");
    if (!rest || strspn(rest, "0123456789") != 3 || rest[0] == '0' || (rest[3] && rest[3] != ' '))
        return fail_not_http(error);
    parser->status = (unsigned)strtoul(rest, NULL, 10);
    parser->stage = REPLY_HEADERS;
    return true;
}

static bool take_header(struct reply_parser *parser, char *line, struct error *error)
{
    const char *name = strsep(&line, ":");
    if (!line || !header_name_is_fit(name) || !header_value_is_fit(line))
        return fail(error, "it has a malformed header");
    if (parser->headers.count == REPLY_HEADERS_MAX)
        return fail(error, "it has more than %d headers", REPLY_HEADERS_MAX);
    line += strspn(line, BLANKS);
    size_t length = strlen(line);
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    list_add_format(&parser->headers, "%s=%.*s", name, (int)length, line);
    return true;
}

static bool find_framing(struct reply_parser *parser, bool *chunked, struct error *error)
{
    parser->size = REPLY_SIZE_UNKNOWN;
    for (size_t i = 0; i < parser->headers.count; i++) {
        const char *coding = header_value(parser->headers.items[i], "Transfer-Encoding");
        const char *length = header_value(parser->headers.items[i], "Content-Length");
        uint64_t size = parser->size;
        if (coding && (*chunked || strcasecmp(coding, "chunked") != 0))
            return fail(error, "its Transfer-Encoding is not just chunked");
        if (length && (!parse_number(length, 0, INT64_MAX, &size, error) ||
                       (parser->size != REPLY_SIZE_UNKNOWN && parser->size != size)))
            return fail(error, "its Content-Length is not one number");
        *chunked |= coding != NULL;
        parser->size = size;
    }
    if (*chunked)
        parser->size = REPLY_SIZE_UNKNOWN;
    return true;
}

static bool end_head(struct reply_parser *parser, struct error *error)
{
    bool chunked = false;
    if (!find_framing(parser, &chunked, error))
        return false;
    parser->left = parser->size;
    if (parser->status == 101) {
        parser->left = REPLY_SIZE_UNKNOWN;
        parser->stage = REPLY_OPEN_BODY;
        return (parser->may_switch && headers_find(&parser->headers, "Upgrade")) ||
               fail(error, "it switches to a protocol that was not asked for");
    }
    if (parser->status < 200) {
        list_clear(&parser->headers);
        parser->stage = REPLY_STATUS;
    } else if (parser->is_for_head || parser->status == 204 || parser->status == 304 ||
               parser->size == 0) {
        parser->stage = REPLY_DONE;
    } else if (chunked) {
        parser->stage = REPLY_CHUNK_SIZE;
    } else {
        parser->stage = parser->size == REPLY_SIZE_UNKNOWN ? REPLY_OPEN_BODY : REPLY_SIZED_BODY;
    }
    return true;
}

static bool take_chunk_size(struct reply_parser *parser, const char *line, struct error *error)
{
    size_t zeros = strspn(line, "0");
    size_t digits = strspn(line, "0123456789abcdefABCDEF");
    const char *rest = line + digits + strspn(line + digits, BLANKS);
    if (digits == 0 || digits - zeros > CHUNK_DIGITS_MAX || (*rest && *rest != ';'))
        return fail(error, "a chunk of it has no size");
    parser->left = strtoull(line, NULL, 16);
    parser->stage = parser->left > 0 ? REPLY_CHUNK : REPLY_TRAILERS;
    return true;
}

static bool take_line(struct reply_parser *parser, char *line, struct error *error)
{
    switch (parser->stage) {
    case REPLY_STATUS:
        return take_status(parser, line, error);
    case REPLY_HEADERS:
        return *line ? take_header(parser, line, error) : end_head(parser, error);
    case REPLY_CHUNK_SIZE:
        return take_chunk_size(parser, line, error);
    case REPLY_CHUNK_END:
        parser->stage = REPLY_CHUNK_SIZE;
        return !*line || fail(error, "a chunk of it is longer than its size");
    default:
        parser->stage = *line ? REPLY_TRAILERS : REPLY_DONE;
        return true;
    }
}

static bool read_line(struct reply_parser *parser, struct reader *input, struct error *error)
{
    struct buffer *line = &parser->line;
    const unsigned char *end = memchr(input->next, '\n', input->left);
    size_t size = end ? (size_t)(end - input->next) + 1 : input->left;
    parser->overhead += size;
    if (parser->overhead > REPLY_HEAD_MAX)
        return fail(error, "its headers take more than %s", show_size(REPLY_HEAD_MAX).text);
    buffer_add(line, reader_bytes(input, size), size);
    /* A server of another protocol may never end its line. */
    if (strlen(line->data) != line->size ||
        (parser->stage == REPLY_STATUS &&
         strncmp(line->data, STATUS_START, smaller(line->size, strlen(STATUS_START))) != 0))
        return fail_not_http(error);
    if (!end)
        return true;
    size_t ending = text_ends_with(line->data, "\r\n") ? 2 : 1;
    auto_free char *text = text_copy_span(line->data, line->size - ending);
    buffer_drop(line, line->size);
    return take_line(parser, text, error);
}

static void read_body(struct reply_parser *parser, struct reader *input, struct buffer *body)
{
    size_t size = smaller(input->left, parser->left);
    buffer_add(body, reader_bytes(input, size), size);
    parser->overhead = 0;
    if (parser->stage == REPLY_OPEN_BODY)
        return;
    parser->left -= size;
    if (parser->left == 0)
        parser->stage = parser->stage == REPLY_CHUNK ? REPLY_CHUNK_END : REPLY_DONE;
}

bool reply_parser_feed(struct reply_parser *parser, const void *data, size_t size,
                       struct buffer *body, struct error *error)
{
    for (struct reader input = reader_of(data, size);
         input.left > 0 && parser->stage != REPLY_DONE;) {
        if (parser->stage == REPLY_SIZED_BODY || parser->stage == REPLY_OPEN_BODY ||
            parser->stage == REPLY_CHUNK)
            read_body(parser, &input, body);
        else if (!read_line(parser, &input, error))
            return false;
    }
    return true;
}

bool reply_parser_end(struct reply_parser *parser, struct error *error)
{
    if (parser->stage == REPLY_OPEN_BODY)
        parser->stage = REPLY_DONE;
    bool began = parser->stage != REPLY_STATUS || parser->overhead > 0;
    return parser->stage == REPLY_DONE ||
           fail(error, "the connection was closed %s", began ? "before its end" : "without one");
}

void reply_parser_clear(struct reply_parser *parser)
{
    list_clear(&parser->headers);
    buffer_clear(&parser->line);
}
