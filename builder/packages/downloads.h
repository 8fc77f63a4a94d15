/*
 * Downloaded files, kept in the store by SHA-256. $HARDTACK_DOWNLOADS names a folder that several
 * stores share: it is tried before the network, and given whatever the network brings.
 */
#pragma once

#include "builder/packages/packages.h"

/* Gives a read-only descriptor, or -1 if the file is not at hand. */
bool downloads_open(struct store *store, const struct digest *digest, int *fd, struct error *error);
/* Keeps a store_temporary_file() that is known to have this digest. */
bool downloads_publish(struct store *store, const struct digest *digest, int *fd,
                       struct error *error);
/* Keeps a copy of a regular file, and gives `pin` its digest and size. */
bool downloads_import(struct store *store, const char *path, struct pin *pin, struct error *error);

/*
 * A file that was made here at great cost is kept as a download is, and so is shared as they are.
 * `recipe` covers all that it was made from. `*fd` is -1 if the file is not at hand.
 */
bool downloads_recall_product(struct store *store, const struct digest *recipe, int *fd,
                              struct error *error);
bool downloads_remember_product(struct store *store, const struct digest *recipe,
                                const struct digest *file, struct error *error);

typedef bool entry_resolver(const struct packages *packages, struct lock_entry *entry,
                            struct error *error);

/*
 * Pins an entry that depends on nothing but its request and the archive. An answer serves other
 * templates for the rest of the day, and for longer when the archive is out of reach.
 */
bool downloads_resolve(const struct packages *packages, struct lock_entry *entry,
                       entry_resolver *resolve, struct error *error);
