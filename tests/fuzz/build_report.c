/* A build's events, which hold its steps' output, and the log that is made of them. */
#include <assert.h>

#include "common/base/cleanup.h"
#include "server/templates/report.h"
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
    CLEANUP(report_clear) struct report report = {0};
    auto_buffer struct buffer log = {0};
    report_add(&report, (const char *)data, size / 2, 1, &log);
    report_add(&report, (const char *)data + size / 2, size - size / 2, 2, &log);
    check_both_ways(&log);

    auto_buffer struct buffer damaged = {0};
    buffer_add(&damaged, data, size);
    check_both_ways(&damaged);
    return 0;
}
