/* The events of `hardtack build` and `hardtack commit`, as a log and as the reason for a failure.
 */
#pragma once

#include "server/lines.h"
#include "server/templates/build_log.h"

struct report {
    struct lines lines;
    struct buffer latest; /* the end of what it has said */
    char *reason;         /* why it failed, or NULL if it did not say */
    size_t template_line; /* that the reason is about, from 1; or 0 */
    uint64_t logged;
};

/* Takes the next bytes of the program's standard error, and adds lines to `log`. */
void report_add(struct report *report, const char *data, size_t size, uint64_t now_ms,
                struct buffer *log);
void report_clear(struct report *report);
