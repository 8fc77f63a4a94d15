/* What a guest sends on a connection. How it is cut must make no difference. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "network/filter/site.h"
#include "tests/fuzz/fuzz.h"

static bool allows(void *heard, const char *name)
{
    assert(*name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]);
    buffer_add_format(heard, "%s ", name);
    return text_ends_with(name, "a.example");
}

static char *outcome(const uint8_t *data, size_t size, size_t piece)
{
    auto_buffer struct buffer heard = {0};
    CLEANUP(site_clear) struct site_reader site = {allows, &heard};
    for (size_t done = 0; done < size; done += piece) {
        site_read(&site, data + done, smaller(piece, size - done));
        assert(site.held.size <= SITE_MESSAGE_MAX + 4);
    }
    site_hear_reply(&site, data, size);
    buffer_add_text(&heard, site_end(&site) ? "passed" : "refused");
    return buffer_take_text(&heard);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *whole = outcome(data, size, size);
    auto_free char *cut = outcome(data, size, 1 + size % 7);
    assert(text_equal(whole, cut));
    site_is_quic(reader_of(data, size), 8443);
    return 0;
}
