/*
 * Moving a paused sandbox between machines, through a registry.
 *
 * A record that is SANDBOX_MOVED has the whole pause, but may not run. The sender makes its record
 * so before the tag is set, and the receiver writes its own so before it asks. Only a claim that
 * is won makes one SANDBOX_PAUSED again, and each record keeps the name that it claims under. So a
 * kill at any moment leaves at most one that can run, and the same command goes on from there.
 */
#pragma once

#include "bundle/registry/claim.h"
#include "bundle/registry/traffic.h"
#include "bundle/trust/signing.h"
#include "sandboxes/travel.h"

/* `key` may be NULL. */
bool move_send(struct store *store, struct record *record, const struct reference *remote,
               const struct private_key *key, struct digest *pushed, struct traffic *traffic,
               struct error *error);

struct receipt {
    const struct reference *remote;
    const struct list *key_files;
    const struct welcome *welcome;
    bool takes_over; /* the person vouches that no other machine has it */
};

/* These two leave it paused in this store. The second is for a record that is SANDBOX_MOVED. */
bool move_receive(struct store *store, const struct receipt *receipt, struct record *record,
                  struct error *error);
bool move_claim(struct record *record, bool takes_over, struct error *error);

/*
 * For a fleet, which settles in its own way who may run a sandbox, and whose workers trust each
 * other. All of the record travels, nothing is claimed, and it stays paused on both sides. It
 * arrives even where its memory cannot load, so that its files can be reached.
 */
bool move_send_whole(struct store *store, struct record *record, const struct reference *remote,
                     struct digest *pushed, struct error *error);
bool move_receive_whole(struct store *store, const struct reference *remote, struct record *record,
                        struct error *error);

/* What the two sides share. */
bool move_lock(struct record *record, struct error *error);
/* Makes it a sandbox of that bundle, whose move waits at `remote`. It is not saved. */
void move_mark(const struct bundle *bundle, const struct reference *remote, struct record *record);
bool move_open_repository(const struct record *record, struct repository **repository,
                          struct error *error);
