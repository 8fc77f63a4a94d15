/* What pinning a Debian or Ubuntu base and making its layer share. */
#pragma once

#include "spec/lock.h"

/* The author's own mirror, or NULL. */
const char *distribution_mirror(const struct lock_entry *base);
/* Adds "URL SUITE COMPONENT..." for each source, as the host reaches it or as the image names it.
 */
void distribution_sources(const struct lock_entry *base, bool for_host, struct list *sources);
