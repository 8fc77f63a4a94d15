/* Starting a sandbox from a bundle. machine/client/ has what can then be done with it. */
#pragma once

#include "machine/launch.h"

/*
 * Sets the snapshot, which may have to be baked first. There is none if `cold`, or where baking
 * would use a network that is `overruled`.
 */
bool sandbox_choose_snapshot(struct origin *origin, bool cold, bool overruled,
                             const struct snapshot **snapshot, struct error *error);

/*
 * Restores it and runs `on_restore`, unless it keeps its identity; or boots it and runs `start`
 * too. After a restore this may return before the machine runs.
 */
bool sandbox_start(struct launch *launch, struct sandbox *sandbox, struct error *error);
