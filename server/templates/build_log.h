/* A build's log. Each line is the time in milliseconds, a space, its level's letter, and a message.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/memory.h"
#include "common/files/json.h"

/* From here on the steps' output is left out. A client's every poll reads the whole log. */
#define LOG_OUTPUT_MAX (8 * MIB)
#define LOG_SIZE_MAX (LOG_OUTPUT_MAX + MIB)

enum log_level {
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARN,
    LEVEL_ERROR
};

bool log_level_parse(const char *text, enum log_level *level, struct error *error);
void build_log_add(struct buffer *log, uint64_t now_ms, enum log_level level, const char *message);

struct log_query {
    enum log_level level; /* or above */
    uint64_t from_ms;
    uint64_t until_ms;
    uint64_t offset;
    uint64_t limit;
    bool backward;
};

/* The entries, as the API shows them. A line that is still being written is none. */
json_t *build_log_entries(const struct buffer *log, struct log_query query);
