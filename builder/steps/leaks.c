#include "builder/steps/leaks.h"

#include <ctype.h>
#include <string.h>

#include "builder/image/layer.h"
#include "builder/steps/secret_parts.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* Anything shorter turns up by chance, and counts only as all that a file holds. */
#define SOUGHT_LENGTH_MIN 6
#define BUCKET_BITS 16

struct span {
    const char *bytes;
    size_t size;
};

struct sought {
    struct span text;
    size_t next; /* in its bucket, counted from 1 */
};

/* A key file has thousands of parts, so they are looked up by their first four bytes. */
struct search {
    struct sought *sought;
    size_t count;
    size_t *buckets;
    size_t longest;
    struct span too_short;

    struct buffer window; /* a file's bytes from where the search has got to */
    bool found;
    char *place;
};

static void search_clear(struct search *search)
{
    free(search->sought);
    free(search->buckets);
    buffer_clear(&search->window);
    free(search->place);
}

static struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

static struct span trimmed(const struct buffer *buffer)
{
    struct span span = {buffer_text(buffer), buffer->size};
    while (span.size > 0 && isspace((unsigned char)span.bytes[span.size - 1]))
        span.size--;
    while (span.size > 0 && isspace((unsigned char)span.bytes[0]))
        span = (struct span){span.bytes + 1, span.size - 1};
    return span;
}

static size_t *bucket_of(const struct search *search, const char *bytes)
{
    uint32_t start;
    memcpy(&start, bytes, sizeof start);
    return &search->buckets[start * UINT32_C(0x9e3779b1) >> (32 - BUCKET_BITS)];
}

/* It borrows the text. */
static void seek(struct search *search, struct span text)
{
    if (text.size < SOUGHT_LENGTH_MIN)
        return;
    if (!search->buckets)
        search->buckets = allocate_array((size_t)1 << BUCKET_BITS, sizeof *search->buckets);
    size_t *bucket = bucket_of(search, text.bytes);
    *ARRAY_APPEND(search->sought, search->count) = (struct sought){text, *bucket};
    *bucket = search->count;
    search->longest = larger(search->longest, text.size);
}

/* Whether something sought begins within the first `starts` bytes. */
static bool begins_in(const struct search *search, struct span span, size_t starts)
{
    for (size_t at = 0; search->count > 0 && at < starts && at + SOUGHT_LENGTH_MIN <= span.size;
         at++) {
        for (size_t i = *bucket_of(search, span.bytes + at); i; i = search->sought[i - 1].next) {
            struct span text = search->sought[i - 1].text;
            if (text.size <= span.size - at && memcmp(span.bytes + at, text.bytes, text.size) == 0)
                return true;
        }
    }
    return false;
}

static bool is_in(const struct search *search, struct span span)
{
    return begins_in(search, span, span.size);
}

static bool search_piece(void *context, uint64_t offset, const void *bytes, size_t size,
                         struct error *error)
{
    (void)offset;
    (void)error;
    struct search *search = context;
    struct buffer *window = &search->window;
    buffer_add(window, bytes, size);
    size_t undecided = search->longest + 2 * SOUGHT_LENGTH_MIN;
    if (window->size > undecided) {
        size_t starts = window->size - undecided;
        search->found |= begins_in(search, (struct span){window->data, window->size}, starts);
        buffer_drop(window, starts);
    }
    return true;
}

static bool search_contents(struct search *search, const struct entry *entry, struct error *error)
{
    struct buffer *window = &search->window;
    buffer_clear(window);
    if (!entry_visit_data(entry, search_piece, search, error))
        return false;
    struct span rest = trimmed(window);
    search->found |=
        is_in(search, (struct span){window->data, window->size}) ||
        (window->size == entry->size && rest.size > 0 && rest.size == search->too_short.size &&
         memcmp(rest.bytes, search->too_short.bytes, rest.size) == 0);
    return true;
}

static bool search_entry(void *context, enum change change, const struct entry *entry,
                         struct error *error)
{
    struct search *search = context;
    if (change != CHANGE_ADD || search->place)
        return true;
    if (is_in(search, span_of(entry->path))) {
        auto_free char *folder = path_parent(entry->path);
        search->place = is_in(search, span_of(folder))
                            ? text_copy("a folder's name")
                            : text_format("a name in %s", show_path(folder).text);
        return true;
    }
    search->found = is_in(search, span_of(entry->target));
    for (size_t i = 0; i < entry->xattr_count; i++) {
        const struct xattr *xattr = &entry->xattrs[i];
        search->found |= is_in(search, span_of(xattr->name)) ||
                         is_in(search, (struct span){xattr->value, xattr->size});
    }
    if (S_ISREG(entry->mode) && !entry->hard_link && !search_contents(search, entry, error))
        return false;
    if (search->found)
        search->place = text_copy(show_path(entry->path).text);
    return true;
}

static bool refuse(int layer, struct search *search, const char *what, const char *hint,
                   struct error *error)
{
    if ((search->count > 0 || search->too_short.size > 0) &&
        !layer_read(layer, search_entry, search, error))
        return false;
    if (!search->place)
        return true;
    error_set(error, ERROR_FAILURE, "the step wrote %s into %s", what, search->place);
    return fail_hint(error, "remove that file in the same `run` step, or %s", hint);
}

bool leaks_refuse_passwords(int layer, const struct list *traces, struct error *error)
{
    CLEANUP(search_clear) struct search search = {0};
    for (size_t i = 0; i < traces->count; i++)
        seek(&search, span_of(traces->items[i]));
    return refuse(layer, &search, "the password of a proxy or mirror",
                  "build with an address that holds no password", error);
}

bool leaks_refuse_secret(int layer, const char *id, const struct buffer *secret,
                         struct error *error)
{
    CLEANUP(search_clear) struct search search = {0};
    struct span whole = trimmed(secret);
    if (whole.size < SOUGHT_LENGTH_MIN)
        search.too_short = whole;
    seek(&search, whole);
    auto_list struct list parts = {0};
    secret_parts(secret, &parts);
    for (size_t i = 0; i < parts.count; i++)
        seek(&search, span_of(parts.items[i]));
    auto_free char *what = text_format("the secret '%s'", id);
    return refuse(layer, &search, what, "pass what the image may hold as an arg, not as a secret",
                  error);
}
