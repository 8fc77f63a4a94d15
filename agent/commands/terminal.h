/* Pseudo-terminals for commands. */
#pragma once

#include "agent/commands/child.h"
#include "common/base/reader.h"

/* Opens one of the request's size, and names it in a child's orders. */
bool terminal_open(struct reader request, int *master, struct buffer *orders, struct error *error);
/* The child takes over the descriptor. */
void terminal_replace_pipes(int master, struct child *child);
bool terminal_resize(int master, struct reader request, struct error *error);
