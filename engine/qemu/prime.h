/* Makes and keeps a snapshot's primed monitor; engine/primed/format.h says what that is. */
#pragma once

#include "engine/engine.h"
#include "runtime-min/sandbox.h"

/*
 * Gives the file, making it first if need be, or -1: a machine can always start without one. Under
 * emulation `*why` then takes the reason, which the caller frees.
 */
int prime_open(const struct origin *origin, const struct snapshot *snapshot,
               const struct engine_plan *plan, char **why);

/* Tells the user, if a supervisor's status says that its machine had to start without one. */
void prime_note_absence(const json_t *status);
