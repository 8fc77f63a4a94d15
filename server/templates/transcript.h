/*
 * What `hardtack build` and `hardtack commit` print, as a log and as the reason for a failure. A
 * step's own output always comes indented, so it cannot pass for the builder's words.
 */
#pragma once

#include "common/base/cleanup.h"
#include "server/templates/build_log.h"

struct transcript {
    struct buffer unfinished_line;
    struct buffer complaint; /* the last that began as an error does, and all that followed it */
    size_t template_line;    /* that it is about, from 1; or 0 */
    uint64_t logged;
};

/* Takes the next of the program's messages, and adds lines to `log`. */
void transcript_add(struct transcript *transcript, const char *data, size_t size, uint64_t now_ms,
                    struct buffer *log);
/* Why the program failed, or NULL if it did not say. */
char *transcript_reason(const struct transcript *transcript);
void transcript_clear(struct transcript *transcript);
#define auto_transcript CLEANUP(transcript_clear)
