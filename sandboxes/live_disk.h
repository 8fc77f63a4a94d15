/*
 * The overlay that a lasting sandbox writes to. It is a file of the sandbox's folder, and the
 * guest's syncs reach it, so it outlives a crash as a real machine's disk does.
 *
 *     live-N    lies on the disk of pause-N; so the record's one rename replaces both
 *     base      what live-0 lies on, if the sandbox began from a snapshot: that snapshot's overlay
 */
#pragma once

#include "engine/engine.h"
#include "sandboxes/record.h"

bool live_disk_exists(const struct record *record);
/* Each of these puts the overlay on top of the plan's disks. This one replaces any that there was.
 */
bool live_disk_make(const struct record *record, struct engine_plan *plan, struct error *error);
/* For a plan that has the raw disk, and the last pause if there is one. */
bool live_disk_reopen(const struct record *record, struct engine_plan *plan, struct error *error);
/* Makes all that it lies on as durable as what the guest will sync. */
bool live_disk_sync(const struct record *record, const struct engine_plan *plan,
                    struct error *error);

uint64_t live_disk_size(const struct record *record);
/* Removes the pauses and overlays of other generations, and what a kill has left of any. */
void remove_other_generations(const struct record *record);
