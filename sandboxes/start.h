/* Starts the machine of a sandbox whose record this process has locked. */
#pragma once

#include "sandboxes/lasting.h"

enum start_kind {
    START_NEW,     /* from its snapshot, or its saved state if it is a fork */
    START_RESUME,  /* the same, keeping its identity and without on_restore */
    START_COLD,    /* boots the bundle's disk, and runs the start command */
    START_USED,    /* the same with the files of its saved state */
    START_RECOVER, /* the same with its live files, as a crash left them */
};

bool start_again(struct store *store, struct record *record, enum start_kind kind,
                 struct error *error);
/* Where the members of its group find each other, or NULL if it has none. */
char *group_folder(const struct store *store, const struct record *record);
