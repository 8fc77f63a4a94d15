/*
 * Who may run a sandbox that was pushed. A registry has no compare-and-swap, so this is Lamport's
 * splitter over two tags. A claimant writes its name to one, gives up if the other is set, sets
 * that, and has won if the first still has its name. At most one wins, whatever their timing, as
 * long as a read of a tag shows the last write. Claimants that overlap may all lose.
 *
 * `move` is the digest of the move's part, and `claimant` is random.
 */
#pragma once

#include "bundle/format/manifest.h"
#include "bundle/registry/repository.h"

/* Without this nobody can claim it, so a copy in another repository is not a second sandbox. */
bool claim_offer(struct repository *repository, const char *move, struct error *error);
/* Whether a claimant other than this one has got as far as the second tag. */
bool claim_is_taken(struct repository *repository, const char *move, const char *claimant,
                    bool *is_taken, struct error *error);
/* A claimant that was cut short may repeat it. Having lost is the code EBUSY. */
bool claim_take(struct repository *repository, const char *move, const char *claimant,
                struct error *error);
/* Turns away all later claimants, whoever has it. */
bool claim_seize(struct repository *repository, const char *move, const char *claimant,
                 struct error *error);

/* For the move that the tag holds, before that is replaced. */
bool claim_check_resumed(struct repository *repository, const char *tag, const struct part *part,
                         struct error *error);
/* Fails unless the tag is unset, or holds this move or one that was taken. */
bool claim_check_tag(struct repository *repository, const char *tag, const char *move,
                     struct error *error);
