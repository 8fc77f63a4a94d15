/* The input as a Range header, as a gzip body, and as a file that is deflated and inflated. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "server/http/gzip.h"
#include "server/http/range.h"
#include "tests/fuzz/fuzz.h"

static bool keep(void *context, const char *data, size_t size, struct error *error)
{
    struct buffer *plain = context;
    buffer_add(plain, data, size);
    return plain->size <= 16 * MIB || fail(error, "enough");
}

static bool inflate_all(const void *data, size_t size, size_t piece, struct buffer *plain)
{
    auto_error struct error error = {0};
    CLEANUP(gzip_clear) struct gzip gzip = {0};
    for (size_t done = 0; done < size; done += piece) {
        if (!gzip_inflate(&gzip, (const char *)data + done, smaller(piece, size - done), keep,
                          plain, &error))
            return false;
    }
    return gzip_check_whole(&gzip, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *header = text_copy_span((const char *)data, size);
    struct byte_range range;
    if (range_parse(header, 1000, &range))
        assert(range.offset <= 1000 && range.size <= 1000 - range.offset);

    auto_buffer struct buffer plain = {0};
    inflate_all(data, size, 7, &plain);

    CLEANUP(gzip_clear) struct gzip gzip = {0};
    auto_buffer struct buffer packed = {0};
    if (size > 0)
        gzip_deflate(&gzip, data, size, &packed);
    gzip_deflate(&gzip, NULL, 0, &packed);
    assert(!inflate_all(packed.data, packed.size - 1, 4096, &plain));
    buffer_clear(&plain);
    assert(inflate_all(packed.data, packed.size, 7, &plain));
    assert(plain.size == size && (size == 0 || memcmp(plain.data, data, size) == 0));
    return 0;
}
