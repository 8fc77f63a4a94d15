/* Untrusted bytes as one line for a terminal. */
#pragma once

#include <stddef.h>

/* Control characters and what is not UTF-8 become \xNN. What does not fit in `size` is "...". */
void escape_line(const char *text, char *line, size_t size);
