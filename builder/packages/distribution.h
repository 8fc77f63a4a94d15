/* What pinning a Debian or Ubuntu base and making its layer share. */
#pragma once

#include "builder/packages/packages.h"

/* The author's own mirror, or NULL. */
const char *distribution_mirror(const struct lock_entry *base);
/* Adds "URL SUITE COMPONENT..." for each source, as the host reaches it or as the image names it.
 */
void distribution_sources(const struct lock_entry *base, bool for_host, struct list *sources);
/* Adds to `pins` what makes up that base with `more` packages in it. */
bool distribution_plan(const struct packages *packages, const struct lock_entry *base,
                       const struct list *more, struct lock_entry *pins, struct error *error);
