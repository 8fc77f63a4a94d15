/* What a process does to itself, mostly just after it is forked. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Gives every signal its default action, and blocks none. */
void self_reset_signals(void);
/* Takes a session and a name of its own. A closed pipe or a file's limit is then only an error. */
void self_detach(const char *name);
/* False if the parent has gone already. A change of credentials undoes it. */
bool self_die_with(pid_t parent);
/* Raises the limit on descriptors as far as it goes. */
void self_allow_more_descriptors(void);
