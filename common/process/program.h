/* The first and last things that every main() does. */
#pragma once

#include "common/base/error.h"

/* Makes sure that descriptors 0 to 2 are open, and that children can be waited for. */
void program_begin(void);

/* Prints the error, if any, and gives the exit status of a verb that runs no command. */
int program_finish(bool succeeded, struct error *error);
/* The same for `run` and `exec`, which exit with the command's status, or 125 for their own. */
int program_finish_command(bool succeeded, int status, struct error *error);
