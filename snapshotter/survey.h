/* Finds a new snapshot's working set, by watching a restored copy that is then thrown away. */
#pragma once

#include "snapshotter/bake.h"

/*
 * Restores the copy with no network, and runs `on_restore`, the usual commands, and then the `warm`
 * ones, however they end. Gives `parts` the memory that these touched. A snapshot works without
 * that, so a failure costs only a notice.
 */
void survey_working_set(const struct origin *origin, struct snapshot_files *parts);
