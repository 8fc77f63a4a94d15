#include "bundle/format/working_set.h"

#include <ctype.h>

void working_set_add(struct buffer *set, const bool *wanted, size_t count)
{
    size_t runs = 0;
    for (size_t i = 0; i < set->size; i++)
        runs += set->data[i] == '+';
    for (size_t first = 0, end = 0; first < count && runs < WORKING_SET_RUNS_MAX; first = end + 1) {
        for (end = first; end < count && wanted[end];)
            end++;
        if (end > first)
            buffer_add_format(set, "%s%zu+%zu", runs++ > 0 ? " " : "", first, end - first);
    }
}

static bool take_pieces(const char **text, uint64_t limit, uint64_t *bytes)
{
    const char *start = *text;
    for (*bytes = 0; isdigit((unsigned char)**text) && *bytes <= limit; ++*text)
        *bytes = *bytes * 10 + (uint64_t)(**text - '0') * WORKING_SET_PIECE;
    return *text > start && *bytes <= limit;
}

bool working_set_next(struct working_set_reader *reader, uint64_t *offset, uint64_t *size)
{
    const char *text = reader->next;
    if (reader->runs == WORKING_SET_RUNS_MAX || reader->total == WORKING_SET_SIZE_MAX ||
        (reader->runs > 0 && *text++ != ' ') || !take_pieces(&text, reader->memory_size, offset) ||
        *text++ != '+' || !take_pieces(&text, reader->memory_size - *offset, size) || *size == 0)
        return false;
    *size = smaller(*size, WORKING_SET_SIZE_MAX - reader->total);
    reader->next = text;
    reader->runs++;
    reader->total += *size;
    return true;
}
