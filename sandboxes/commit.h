/* Makes a bundle of a running or paused sandbox, which goes on as it was. */
#pragma once

#include "sandboxes/record.h"

enum commit_kind {
    COMMIT_FILES,
    COMMIT_BOOTED, /* with a snapshot of a fresh boot of them */
    COMMIT_MEMORY, /* with its processes */
};

bool sandbox_commit(struct store *store, struct record *record, enum commit_kind kind,
                    const char *name, struct digest *made, struct error *error);
