/* What a build prints, which holds its steps' output, and the log that is made of it. */
#include <assert.h>

#include "server/templates/transcript.h"
#include "tests/fuzz/fuzz.h"

static void check_both_ways(const struct buffer *log)
{
    struct log_query query = {.until_ms = UINT64_MAX, .limit = UINT64_MAX};
    json_auto_t *forward = build_log_entries(log, query);
    query.backward = true;
    json_auto_t *backward = build_log_entries(log, query);
    size_t count = json_array_size(forward);
    assert(count == json_array_size(backward));
    for (size_t i = 0; i < count; i++)
        assert(json_equal(json_array_get(forward, i), json_array_get(backward, count - 1 - i)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_transcript struct transcript transcript = {0};
    auto_buffer struct buffer log = {0};
    transcript_add(&transcript, (const char *)data, size / 2, 1, &log);
    transcript_add(&transcript, (const char *)data + size / 2, size - size / 2, 2, &log);
    free(transcript_reason(&transcript));
    check_both_ways(&log);

    auto_buffer struct buffer damaged = {0};
    buffer_add(&damaged, data, size);
    check_both_ways(&damaged);
    return 0;
}
