/* A sandbox's saved state, in the forms that a bundle is made of. */
#pragma once

#include "machine/launch.h"

struct captured {
    struct launch
        launch;    /* its plan gives the state: `saved`, `snapshot`, and `boots` for files alone */
    int disk;      /* a store_temporary_file(): ext4, with nothing for a boot to repair */
    int used_disk; /* with memory, as that knows it: frozen, and with the files that are still open
                    */
};

/* Fills in the disks. */
bool captured_read(struct captured *captured, struct error *error);
void captured_clear(struct captured *captured);
#define auto_captured CLEANUP(captured_clear)

/* Adds the snapshot to a bundle that was made of the disk, and sees that it restores. */
bool captured_add_snapshot(const struct captured *captured, struct bundle *bundle,
                           struct error *error);
