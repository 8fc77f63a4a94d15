/* The state of a running or paused sandbox, in the forms that a bundle is made of. */
#pragma once

#include "runtime-min/sandbox.h"

struct captured {
    struct origin origin; /* the sandbox's bundle, with no more network than the sandbox has */
    int disk;             /* a store_temporary_file(): ext4, with nothing for a boot to repair */

    /* With memory, what a snapshot on that disk is made of. */
    int memory;
    int devices;
    int used_disk; /* as that memory knows it: frozen, and with the files that are still open */
};

#define CAPTURED_INIT                                                                              \
    {                                                                                              \
        .disk = -1, .memory = -1, .devices = -1, .used_disk = -1                                   \
    }

/* The sandbox goes on as it was, and a paused one stays paused. */
bool sandbox_capture(struct store *store, struct record *record, bool with_memory,
                     struct captured *captured, struct error *error);
void captured_clear(struct captured *captured);
#define auto_captured CLEANUP(captured_clear)

/* Adds the snapshot to a bundle that was made of the disk, and sees that it restores. */
bool captured_add_snapshot(const struct captured *captured, struct bundle *bundle,
                           struct error *error);
