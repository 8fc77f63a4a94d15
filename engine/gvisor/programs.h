/* Only the runsc that wrote a checkpoint can read it, so saved memory keeps a copy of that one. */
#pragma once

#include "engine/gvisor/state.h"

#define VERSION_FILE "version"

/* Chooses the host's runsc, or the one in `saved` if that is another. `saved` may be -1. */
bool programs_choose(struct gvisor *gvisor, int saved, struct error *error);
/* For memory that has come from another host, and so without its runsc. The code is ENOEXEC. */
bool programs_fail_missing(const struct host *host, const char *version, struct error *error);
/* Holds them open, as an upgrade may replace them while the guest runs. */
bool programs_hold(struct gvisor *gvisor, struct error *error);
bool programs_keep(const struct gvisor *gvisor, int folder, struct error *error);
