/* Starting a sandbox from a bundle. client/ has what can then be done with it. */
#pragma once

#include "bundle/store/bundle.h"
#include "engine/qemu/profile.h"
#include "machine/client/call.h"

/* Where sandboxes come from. */
struct origin {
    struct store *store;
    struct bundle bundle;
    struct host host;
};

/* Leaves the store open. */
void origin_clear(struct origin *origin);
#define auto_origin CLEANUP(origin_clear)

enum start_kind {
    START_NEW,     /* from the record's snapshot, or its checkpoint if it is a fork */
    START_RESUME,  /* the same, keeping its identity and without on_restore */
    START_COLD,    /* boots its disk, and runs the start command */
    START_USED,    /* the same with the disk of its checkpoint */
    START_RECOVER, /* the same with its live disk, as a crash left it */
};

/*
 * The record says what the sandbox is to be. If it has no folder, the sandbox does not last, and
 * the record needs only an id. After a restore this may return before the machine runs.
 */
bool sandbox_start(const struct origin *origin, struct record *record, enum start_kind kind,
                   struct sandbox *sandbox, struct error *error);

/* Whether it has no snapshot, and baking one would use the network that the record overrules. */
bool sandbox_must_not_bake(const struct origin *origin, const struct record *record);
/* Sets the record's bundle, and unless `cold` its snapshot, which may have to be baked first. */
bool sandbox_choose_snapshot(struct origin *origin, bool cold, struct record *record,
                             struct error *error);
/* The snapshot that the record names, or NULL. */
const struct snapshot *sandbox_snapshot(const struct bundle *bundle, const struct record *record);

/* Where the members of its group find each other, or NULL if it has none. */
char *sandbox_group_folder(const struct store *store, const struct record *record);

/* Reads PORT or HOSTPORT:PORT, and gives the host's port that now leads there. */
bool port_pair_parse(const char *text, uint16_t *host, uint16_t *guest, struct error *error);
bool sandbox_forward(const struct sandbox *sandbox, const char *pair, uint16_t *host_port,
                     struct error *error);
