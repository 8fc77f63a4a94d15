/*
 * Takes the bytes of deleted files out of a saved machine.
 *
 * Only the guest's kernel can let go of what it has cached, and bring its disk to a state in which
 * the bitmaps are true and the journal is empty. So a private copy of the machine runs for a
 * moment, with no network and its commands held, and is saved again with its disk frozen. The
 * HELLO of each restore thaws it. The host then clears the free memory, and can do so for the disk.
 */
#pragma once

#include "runtime-min/sandbox.h"

/* `memory` and the raw `disk` are changed in place, and `*devices` is replaced. */
bool machine_tidy(const struct origin *origin, int memory, int disk, int *devices,
                  struct error *error);

/* Freezes a sandbox's root, until the call is closed or released. */
bool disk_hold(const struct sandbox *sandbox, struct call *hold, struct error *error);
/* Returns once the root can be written again. */
bool disk_release(struct call *hold, struct error *error);
