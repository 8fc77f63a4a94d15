#include "server/lines.h"

#include <string.h>

void lines_clear(struct lines *lines)
{
    buffer_clear(&lines->line);
    lines->too_long = lines->whole = false;
}

bool lines_next(struct lines *lines, struct reader *input)
{
    if (lines->whole)
        lines_clear(lines);
    if (input->left == 0)
        return false;
    const unsigned char *newline = memchr(input->next, '\n', input->left);
    size_t size = newline ? (size_t)(newline - input->next) : input->left;
    const void *bytes = reader_bytes(input, size + (newline != NULL));
    lines->too_long |= size > lines->limit - lines->line.size;
    if (lines->too_long)
        buffer_clear(&lines->line);
    else
        buffer_add(&lines->line, bytes, size);
    lines->whole = newline;
    return lines->whole;
}
