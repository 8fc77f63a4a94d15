#include "bundle/format/reference.h"

#include <string.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz0123456789"
#define EITHER_CASE LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

static size_t host_length(const char *text)
{
    size_t length = strcspn(text, "/");
    bool is_host = strcspn(text, ".:") < length || text_starts_with(text, "localhost/");
    bool is_path = text[0] == '.';
    return text[length] == '/' && is_host && !is_path ? length : 0;
}

bool reference_is_remote(const char *reference)
{
    return host_length(reference) > 0;
}

static bool is_host(const char *host)
{
    const char *rest = host + strspn(host, EITHER_CASE ".-_");
    if (host[0] == '[') {
        rest = host + 1 + strspn(host + 1, "0123456789abcdefABCDEF:.");
        if (*rest++ != ']')
            return false;
    }
    size_t digits = rest[0] == ':' ? strspn(rest + 1, "0123456789") : 0;
    return rest > host && strlen(host) <= REFERENCE_NAME_MAX &&
           (rest[0] == '\0' || (digits >= 1 && digits <= 5 && rest[1 + digits] == '\0'));
}

/* Words of lower-case letters and digits, joined by / or . or _ or __ or dashes. */
static bool is_name(const char *name)
{
    for (const char *next = name;;) {
        size_t word = strspn(next, LOWER_CASE);
        next += word;
        if (word == 0 || *next == '\0')
            return word > 0 && next - name <= REFERENCE_NAME_MAX;
        if (*next == '-')
            next += strspn(next, "-");
        else if (text_starts_with(next, "__"))
            next += 2;
        else if (strchr("/._", *next))
            next++;
    }
}

static bool is_tag(const char *tag)
{
    size_t length = strspn(tag, EITHER_CASE "_.-");
    return length > 0 && length <= REFERENCE_TAG_MAX && !tag[length] && !strchr(".-", tag[0]);
}

/* Gives what is wrong, or NULL. */
static const char *split(const char *text, struct reference *reference)
{
    auto_error struct error ignored = {0};
    reference->has_digest = digest_parse(text, &reference->digest, &ignored);
    if (reference->has_digest)
        return NULL;

    size_t length = host_length(text);
    if (length > 0) {
        reference->host = text_copy_span(text, length);
        text += length + 1;
        if (!is_host(reference->host))
            return "its host is not a name or an address, with :PORT if wanted";
    }
    length = strcspn(text, ":@");
    reference->name = text_copy_span(text, length);
    if (!is_name(reference->name))
        return "a name is at most 255 lower-case letters and digits, with . _ - or / between them";
    text += length;
    length = strcspn(text, "@");
    auto_free char *tag = length > 0 ? text_copy_span(text + 1, length - 1) : text_copy("latest");
    if (!is_tag(tag))
        return "a tag is at most 128 letters, digits and _ . -, and starts with neither . nor -";
    if (text[length] == '\0') {
        reference->tag = take_pointer(tag);
        return NULL;
    }
    reference->has_digest = digest_parse(text + length + 1, &reference->digest, &ignored);
    return reference->has_digest ? NULL : "a digest is sha256: and 64 hexadecimal digits";
}

bool reference_parse(const char *text, struct reference *reference, struct error *error)
{
    *reference = (struct reference){0};
    const char *problem = split(text, reference);
    if (!problem)
        return true;
    reference_clear(reference);
    auto_free char *shown = text_printable(text, strnlen(text, 2 * REFERENCE_NAME_MAX));
    error_set(error, ERROR_USAGE, "'%s' cannot name a bundle: %s", shown, problem);
    return fail_hint(error, "write name[:tag], host/name[:tag], host/name@sha256:... or a digest");
}

char *reference_text(const struct reference *reference)
{
    struct buffer text = {0};
    if (reference->host)
        buffer_add_format(&text, "%s/", reference->host);
    if (reference->name)
        buffer_add_format(&text, "%s%c", reference->name, reference->has_digest ? '@' : ':');
    buffer_add_text(&text,
                    reference->has_digest ? digest_name(&reference->digest).text : reference->tag);
    return buffer_take_text(&text);
}

void reference_clear(struct reference *reference)
{
    free(reference->host);
    free(reference->name);
    free(reference->tag);
    *reference = (struct reference){0};
}
