/* The bundles that builds ended in, so that one in which nothing changed ends at once. */
#pragma once

#include "bundle/store/bundle.h"

/* Opens the bundle that was remembered under the key, if the store still has it. */
bool finished_recall(struct store *store, const struct digest *key, struct bundle *bundle,
                     bool *found, struct error *error);
bool finished_remember(struct store *store, const struct digest *key, const struct bundle *bundle,
                       struct error *error);

/* Notes that the bundle's newest snapshot was made in this store, and passed its tests. */
bool finished_note_snapshot(struct store *store, const struct bundle *bundle, struct error *error);

/*
 * If `earlier` has the same portable part, `*bundle` gains its signatures, and with `snapshots`
 * those for other kinds of host than it has. A snapshot that came from elsewhere is not taken:
 * anyone can make the same disk, and what a build ends in is what its user goes on to sign.
 */
bool finished_inherit(struct store *store, const struct bundle *earlier, bool snapshots,
                      struct bundle *bundle, struct error *error);
