/* Changes to several names at once. Each adds the names that it changed to its last list. */
#pragma once

#include "bundle/store/bundle.h"

/* Removes none if any reference is unknown. Bundles that are left unused are retired. */
bool names_remove(struct store *store, const struct list *references, struct list *removed,
                  struct error *error);
/* Gives one bundle's names to another, but for those that spell out its digest. */
bool names_move(struct store *store, const struct digest *from, const struct bundle *to,
                struct list *moved, struct error *error);
