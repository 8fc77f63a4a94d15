/* A part's chunks and its flat files hold the same bytes, so each can check or restore the other.
 */
#pragma once

#include "bundle/format/digests.h"
#include "bundle/store/parts.h"

/* In both, `snapshot` is NULL for the portable part. */

/* Adds the keys of the part's flat files to `seen`, and to `wrong` those that differ from it. */
bool flats_compare(struct store *store, const struct portable *portable,
                   const struct snapshot *snapshot, struct digests *seen, struct digests *wrong,
                   struct error *error);

/*
 * Stores the part's flat files again, which gives back missing chunks and recipes if the files are
 * sound and the same release of zstd made them. The caller holds a lease, and checks the outcome.
 */
bool part_mend(struct store *store, const struct portable *portable,
               const struct snapshot *snapshot, const struct manifest *manifest,
               struct error *error);
