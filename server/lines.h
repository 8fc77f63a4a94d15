/* Cuts a stream of bytes into lines, and keeps no more than a limit of any one. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/reader.h"

struct lines {
    size_t limit;
    struct buffer line; /* without its newline; empty if it was too long */
    bool too_long;
    bool whole;
};

/* Takes from `input` up to the end of a line. True if that was reached. */
bool lines_next(struct lines *lines, struct reader *input);
void lines_clear(struct lines *lines);
