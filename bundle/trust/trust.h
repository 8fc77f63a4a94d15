/*
 * Signatures and the trust policy.
 *
 * Each part of a bundle is signed by itself, and its signatures stand beside it in the index, so
 * they travel wherever the index does. A snapshot that a second host adds leaves the others signed.
 * Where a signature is required, a bundle whose portable part lacks one is refused, and a snapshot
 * that lacks one is passed over, so that the host boots the signed disk itself.
 */
#pragma once

#include "bundle/format/manifest.h"
#include "bundle/store/bundle.h"
#include "bundle/trust/keys.h"

/*
 * For each of these, `key_files` are the paths given with --verify-key, and may be NULL or empty.
 * The policy's rule for `reference` applies as well. `reference` is NULL for a saved file.
 */

/* Call before a run. It takes the snapshots that are not to be trusted out of `bundle`. */
bool trust_check(struct store *store, const char *reference, const struct list *key_files,
                 struct bundle *bundle, struct error *error);

/* Call before fetching anything that an index names. It takes such snapshots out of `index`. */
bool trust_check_index(const char *reference, const struct list *key_files, struct index *index,
                       struct error *error);

/* What a signature on the part is made over. */
char *part_statement(const struct part *part);

/* Adds the public keys whose signatures on the part are sound. */
void part_signers(const struct part *part, struct list *public_keys);
