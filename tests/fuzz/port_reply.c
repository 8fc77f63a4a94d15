/* A guest's HTTP reply. The first byte gives the kind of request, and the size of the pieces. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "server/proxy/headers.h"
#include "server/proxy/reply_parser.h"
#include "tests/fuzz/fuzz.h"

static bool parse(const uint8_t *data, size_t size, size_t piece, struct reply_parser *parser,
                  struct buffer *body)
{
    auto_error struct error error = {0};
    *parser = (struct reply_parser){.is_for_head = data[0] & 1, .may_switch = data[0] & 2};
    for (size_t done = 1; done < size; done += piece) {
        if (!reply_parser_feed(parser, data + done, smaller(piece, size - done), body, &error))
            return false;
    }
    return reply_parser_end(parser, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    CLEANUP(reply_parser_clear) struct reply_parser whole = {0};
    CLEANUP(reply_parser_clear) struct reply_parser cut = {0};
    auto_buffer struct buffer body = {0};
    auto_buffer struct buffer cut_body = {0};
    bool valid = parse(data, size, size, &whole, &body);
    bool cut_valid = parse(data, size, 1 + data[0] / 4, &cut, &cut_body);
    assert(valid == cut_valid && whole.status == cut.status);
    assert(body.size == cut_body.size && body.size < size);
    assert(memcmp(buffer_text(&body), buffer_text(&cut_body), body.size) == 0);
    assert(!valid || whole.status == 101 || (whole.status >= 200 && whole.status <= 999));
    assert(!valid || whole.status == 101 || body.size == 0 || whole.size == body.size ||
           whole.size == REPLY_SIZE_UNKNOWN);
    for (size_t i = 0; i < whole.headers.count; i++)
        assert(header_value_is_fit(whole.headers.items[i]));
    header_is_for_one_hop(&whole.headers, "X-Private");
    return 0;
}
