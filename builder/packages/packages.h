/*
 * What a build takes from package archives: a distribution's base, the default kernel, and package
 * steps. Each is first resolved to pins in the lock, and then made from those pinned files alone,
 * so a first build and a locked one give the same bytes. With pins at hand, identities cost no
 * process and no network.
 */
#pragma once

#include "builder/steps/stage.h"
#include "bundle/store.h"
#include "spec/lock.h"
#include "spec/step.h"

/* All of it is borrowed. */
struct packages {
    struct store *store;
    struct lock *lock;
    bool offline;
};

/* Pins the default kernel, and gives the digest of its package. */
bool kernel_pin(const struct packages *packages, struct lock_entry **kernel, struct digest *digest,
                struct error *error);
/* Gives that package, a .deb, as a read-only descriptor. */
bool kernel_open(const struct packages *packages, const struct lock_entry *kernel, int *fd,
                 struct error *error);

/* `distribution` is debian or ubuntu, and `mirror` may be NULL. `identity` is the layer's key. */
bool distribution_pin(const struct packages *packages, const char *distribution, const char *suite,
                      const char *mirror, struct lock_entry **base, struct digest *identity,
                      struct error *error);
/* Writes the base into the empty file `layer`. */
bool distribution_make_layer(const struct packages *packages, const struct lock_entry *base,
                             int layer, struct error *error);

/* The base's SOURCE_DATE_EPOCH: the date of the archive's release when it was pinned. */
uint64_t distribution_epoch(const struct lock_entry *base);

/*
 * Carries out an apt, apk, pip or npm step, from the stage's cache where it can. pip and npm are
 * first brought from the image's own distribution if they are missing. Local files are read below
 * `folder`, and nowhere else.
 */
bool package_step_apply(const struct packages *packages, struct build_stage *stage,
                        const char *folder, const struct step *step, struct error *error);
