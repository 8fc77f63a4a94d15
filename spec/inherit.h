/* How settings pass from a base to what is built on it. */
#pragma once

#include "spec/template.h"

/* Fills a zeroed `to`, with defaults for what `from` leaves out. */
void inheritance_copy(struct inheritance *to, const struct inheritance *from);
/* Replaces the parts of `to` that `parts` names, as bits of `enum given`. */
void settings_take(struct settings *to, const struct settings *from, unsigned parts);
