/* A command in a sandbox, joined to this process's standard streams, terminal and signals. */
#pragma once

#include "machine/client/command.h"

/* Gives the status to exit with, and says on standard error why if it is not the command's own. */
bool foreground_run(const struct sandbox *sandbox, struct command command, int *status,
                    struct error *error);
/* The same for a command that was left running. */
bool foreground_attach(const struct sandbox *sandbox, uint64_t pid, uint64_t flags, int *status,
                       struct error *error);
