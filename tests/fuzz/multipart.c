/* A Content-Type, a newline, and a body. Where the body is cut into pieces must not matter. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "server/http/multipart.h"
#include "tests/fuzz/fuzz.h"

static bool begin_part(void *story, const char *name, const char *filename, struct error *error)
{
    (void)error;
    buffer_add_format(story, "<%s %s>", name, filename ? filename : "-");
    return true;
}

static bool write_part(void *story, const char *data, size_t size, struct error *error)
{
    (void)error;
    buffer_add(story, data, size);
    return true;
}

static bool parse(const char *type, const char *body, size_t size, size_t piece,
                  struct buffer *story)
{
    auto_error struct error error = {0};
    CLEANUP(multipart_clear) struct multipart form = {0};
    bool good =
        multipart_begin(type, (struct part_visitor){story, begin_part, write_part}, &form, &error);
    for (size_t done = 0; good && done < size; done += piece) {
        good = multipart_add(&form, body + done, smaller(piece, size - done), &error);
        assert(!good || form.state == MULTIPART_EPILOGUE || form.pending.size <= 16 * KIB);
    }
    return good && multipart_finish(&form, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    const char *newline = size > 0 ? memchr(text, '\n', size) : NULL;
    if (!newline)
        return 0;
    auto_free char *type = text_copy_span(text, (size_t)(newline - text));
    size -= (size_t)(newline - text) + 1;
    auto_buffer struct buffer at_once = {0};
    auto_buffer struct buffer by_bytes = {0};
    bool good = parse(type, newline + 1, size, size, &at_once);
    assert(good == parse(type, newline + 1, size, 1, &by_bytes));
    assert(at_once.size == by_bytes.size &&
           memcmp(buffer_text(&at_once), buffer_text(&by_bytes), at_once.size) == 0);
    return 0;
}
