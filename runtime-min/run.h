/* Restore, exec, destroy: all of `hardtack-run`, and `hardtack run`. */
#pragma once

#include "runtime-min/options.h"

/* Gives the status to exit with. `fetch` may be NULL. */
bool run(const char *synopsis, bundle_fetcher *fetch, int argc, char **argv, int *status,
         struct error *error);
