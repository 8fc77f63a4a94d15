#include "server/http/multipart.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/reader.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* RFC 2046's limit. */
#define BOUNDARY_LENGTH_MAX 70
/* Room for the longest path, with every byte of it escaped. */
#define HEADERS_SIZE_MAX (16 * KIB)

#define fail_form(error, ...) fail_as(error, ERROR_USAGE, "the form " __VA_ARGS__)

/*
 * Browsers and Node write a quote, CR and LF as %22, %0D and %0A, and escape nothing else. Python's
 * httpx also doubles a backslash, and others put one before a quote.
 */
static const char *read_quoted(const char *text, struct buffer *value)
{
    static const char *const escapes[][2] = {
        {"%22", "\""}, {"%0D", "\r"}, {"%0A", "\n"}, {"\\\\", "\\"}, {"\\\"", "\""},
    };
    while (*text && *text != '"') {
        size_t i = 0;
        while (i < COUNT_OF(escapes) && !text_starts_with(text, escapes[i][0]))
            i++;
        bool escaped = i < COUNT_OF(escapes) && !text_equal(text, "\\\"");
        buffer_add(value, escaped ? escapes[i][1] : text, 1);
        text += escaped ? strlen(escapes[i][0]) : 1;
    }
    return *text ? text + 1 : NULL;
}

/* One parameter of a header such as `kind; name=value; name="value"`, or NULL. */
static char *header_parameter(const char *header, const char *wanted)
{
    for (const char *text = strchr(header, ';'); text; text = strchr(text, ';')) {
        const char *name = text + strspn(text, "; \t");
        size_t length = strcspn(name, "=;");
        text = name + length;
        if (*text != '=')
            continue;
        auto_buffer struct buffer value = {0};
        if (*++text == '"')
            text = read_quoted(text + 1, &value);
        else
            buffer_add(&value, text, strcspn(text, "; \t"));
        if (!text)
            break;
        if (length == strlen(wanted) && strncasecmp(name, wanted, length) == 0)
            return buffer_take_text(&value);
    }
    return NULL;
}

bool multipart_begin(const char *content_type, struct part_visitor visitor, struct multipart *form,
                     struct error *error)
{
    auto_free char *boundary = header_parameter(content_type, "boundary");
    if (!boundary || !*boundary || strlen(boundary) > BOUNDARY_LENGTH_MAX)
        return fail_form(error, "needs a boundary of 1 to %d characters in its Content-Type",
                         BOUNDARY_LENGTH_MAX);
    *form = (struct multipart){.visitor = visitor};
    buffer_add_format(&form->delimiter, "\r\n--%s", boundary);
    /* With this, the first delimiter looks like the others. */
    buffer_add_text(&form->pending, "\r\n");
    return true;
}

/* The value of a header among a part's, or NULL. Each line follows a CR and LF. */
static char *part_header(const char *headers, const char *name)
{
    auto_free char *start = text_format("\r\n%s:", name);
    const char *value = strcasestr(headers, start);
    if (!value)
        return NULL;
    value += strlen(start);
    value += strspn(value, " \t");
    return text_copy_span(value, strcspn(value, "\r\n"));
}

static bool begin_part(struct multipart *form, const char *headers, struct error *error)
{
    auto_free char *disposition = part_header(headers, "Content-Disposition");
    auto_free char *encoding = part_header(headers, "Content-Transfer-Encoding");
    auto_free char *name = disposition ? header_parameter(disposition, "name") : NULL;
    if (!name)
        return fail_form(error, "has a part with no name");
    if (encoding && strcasecmp(encoding, "binary") != 0 && strcasecmp(encoding, "8bit") != 0 &&
        strcasecmp(encoding, "7bit") != 0)
        return fail_form(error, "has a part with a Content-Transfer-Encoding: send plain bytes");
    auto_free char *filename = header_parameter(disposition, "filename");
    form->state = MULTIPART_CONTENT;
    return form->visitor.begin(form->visitor.context, name, filename, error);
}

/* These two take nothing from `input` if they must see more of it first. */

static bool take_headers(struct multipart *form, struct reader *input, struct error *error)
{
    const unsigned char *end =
        memmem(input->next, smaller(input->left, HEADERS_SIZE_MAX), "\r\n\r\n", 4);
    if (!end)
        return input->left < HEADERS_SIZE_MAX ||
               fail_form(error, "has a part with more than %s of headers",
                         show_size(HEADERS_SIZE_MAX).text);
    size_t size = (size_t)(end - input->next) + 4;
    auto_free char *headers = text_copy_span(reader_bytes(input, size), size);
    return (strlen(headers) == size || fail_form(error, "has a NUL byte in a header")) &&
           begin_part(form, headers, error);
}

static bool take_content(struct multipart *form, struct reader *input, struct error *error)
{
    const struct part_visitor *visitor = &form->visitor;
    /* A delimiter counts once what follows it is there: "\r\n" or "--\r". */
    size_t reach = form->delimiter.size + 3;
    if (input->left < reach)
        return true;
    const unsigned char *found =
        memmem(input->next, input->left - 3, form->delimiter.data, form->delimiter.size);
    size_t size = found ? (size_t)(found - input->next) : input->left - reach + 1;
    const char *content = reader_bytes(input, size);
    if (form->state == MULTIPART_CONTENT && !visitor->write(visitor->context, content, size, error))
        return false;
    if (!found)
        return true;
    reader_bytes(input, form->delimiter.size);
    bool is_last = memcmp(input->next, "--\r", 3) == 0;
    if (!is_last && memcmp(input->next, "\r\n", 2) != 0)
        return fail_form(error, "has its boundary inside a part");
    form->state = is_last ? MULTIPART_EPILOGUE : MULTIPART_HEADERS;
    return true;
}

bool multipart_add(struct multipart *form, const char *data, size_t size, struct error *error)
{
    if (form->state == MULTIPART_EPILOGUE)
        return true;
    buffer_add(&form->pending, data, size);
    struct reader input = reader_of(buffer_text(&form->pending), form->pending.size);
    for (size_t before = 0; input.left != before && form->state != MULTIPART_EPILOGUE;) {
        before = input.left;
        if (!(form->state == MULTIPART_HEADERS ? take_headers : take_content)(form, &input, error))
            return false;
    }
    buffer_drop(&form->pending, form->pending.size - input.left);
    return true;
}

bool multipart_finish(struct multipart *form, struct error *error)
{
    /* The last delimiter need not end its line. */
    if (!multipart_add(form, "\r", 1, error))
        return false;
    return form->state == MULTIPART_EPILOGUE || fail_form(error, "ends before its last boundary");
}

void multipart_clear(struct multipart *form)
{
    buffer_clear(&form->delimiter);
    buffer_clear(&form->pending);
}
