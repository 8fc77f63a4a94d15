/* Sandboxes' ids. */
#pragma once

#include <stdbool.h>

#define SANDBOX_ID_LENGTH 12

char *new_sandbox_id(void);
/* Words and numbers are what people call things, so neither is ever taken for the start of an id.
 */
bool is_short_id(const char *text);
