/* Gathers the files that a machine starts from. */
#pragma once

#include "bundle/store/bundle.h"
#include "machine/client/call.h"
#include "machine/supervisor/supervisor.h"

/* A machine with no files yet, no network, and no defaults for its commands. */
struct launch launch_new(const struct host *host, const struct machine *machine);
/* For a machine that is nobody's sandbox, and will be saved for others to start from. */
void launch_as_template(struct launch *launch, const struct settings *settings);
void launch_close(struct launch *launch);
#define auto_launch CLEANUP(launch_close)

/* Each of these adds to `launch->engine`, and the disk comes first. */
bool launch_add_disk(struct store *store, const struct bundle *bundle, struct launch *launch,
                     struct error *error);
bool launch_add_kernel(struct store *store, const struct bundle *bundle, struct launch *launch,
                       struct error *error);
bool launch_add_snapshot(struct store *store, const struct snapshot *snapshot,
                         struct launch *launch, struct error *error);

/*
 * Adds an empty overlay for the machine to write to, unless it lasts and so has its own, and empty
 * memory if it has none, and starts its supervisor. This returns at once: operations wait for the
 * machine, and report a failed start.
 */
bool launch_start(struct store *store, struct launch *launch, struct sandbox *sandbox,
                  struct error *error);
