#pragma once

#include "server/http/members.h"

/* The size in a message's `pty`. What it leaves out stays as it is. */
static inline bool terminal_size_read(json_t *pty, uint64_t *rows, uint64_t *columns,
                                      struct error *error)
{
    json_t *size = NULL;
    return member_object(pty, "size", &size, error) &&
           member_number(size, "rows", 0, UINT16_MAX, rows, error) &&
           member_number(size, "cols", 0, UINT16_MAX, columns, error);
}
