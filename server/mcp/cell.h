/* What the code interpreter says of one piece of code, a JSON object a line, as a tool's result. */
#pragma once

#include "server/lines.h"
#include "server/mcp/result.h"

struct cell {
    struct lines lines;
    struct excerpt output; /* what it printed, and its values as text, in their order */
    struct excerpt messages;
    struct excerpt traceback;
    struct result images;
    bool has_open_line;
    bool ended;
};

struct cell cell_new(size_t output_limit);
/* Takes the reply's body, in pieces of any size. */
void cell_add(struct cell *cell, struct reader bytes);
void cell_show(const struct cell *cell, struct result *result);
void cell_clear(struct cell *cell);
#define auto_cell CLEANUP(cell_clear)
