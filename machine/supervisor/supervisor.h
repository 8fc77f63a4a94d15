/*
 * A sandbox's supervisor: one small process that owns its monitor, channel, network and deadline,
 * and that every client goes through. It ends with the process that started it, unless that process
 * detaches it.
 */
#pragma once

#include "engine/engine.h"
#include "network/network.h"
#include "sandboxes/record.h"

struct launch {
    struct engine_plan engine; /* the launch owns its descriptors */
    int saved;                 /* the file that OPERATION_STOP writes, or -1; also owned */
    int lease;                 /* borrowed, and kept open for as long as the machine runs; or -1 */

    const char *working_set; /* of the memory; may be NULL */
    const char *hostname;    /* NULL keeps the machine's identity, as a resume does */
    /* The defaults of its commands. */
    const struct list *env;
    const char *user;
    const char *workdir;

    struct network_plan network; /* without the link and the log */
    struct record *record;       /* locked, for a sandbox that lasts; else NULL */
    bool has_start;
    bool has_new_disk;  /* no sandbox has had it yet */
    char *why_unprimed; /* for `--timings`; owned, and may be NULL */
};

/* Gives the socket on which new connections are handed to the supervisor. */
bool supervisor_start(const struct launch *launch, int *door, pid_t *pid, struct error *error);
