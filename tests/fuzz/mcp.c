/* Any bytes from an MCP client, in pieces of any size. */
#include <assert.h>
#include <string.h>

#include "server/mcp/protocol.h"
#include "tests/fuzz/fuzz.h"

#define LINE_LIMIT 1000

static void check_line(const struct lines *lines)
{
    auto_message struct message message = {0};
    assert(lines->line.size <= LINE_LIMIT);
    message_read(lines, &message);
    assert(!!message.reply + !!message.tool + !!message.cancelled <= 1);
    assert(!message.id || message.reply || message.tool);
    assert(!message.tool || message.id);
    if (!message.reply)
        return;
    auto_free char *text = json_canonical(message.reply);
    json_auto_t *again = json_loads(text, JSON_ALLOW_NUL, NULL);
    assert(!strchr(text, '\n') && json_equal(again, message.reply));
    assert(!json_object_get(again, "result") != !json_object_get(again, "error"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(lines_clear) struct lines lines = {.limit = LINE_LIMIT};
    for (size_t done = 0, step = size % 97 + 1; done < size; done += step) {
        struct reader piece = reader_of(data + done, smaller(step, size - done));
        while (lines_next(&lines, &piece))
            check_line(&lines);
    }
    return 0;
}
