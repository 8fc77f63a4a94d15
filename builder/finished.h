/* The bundles that builds ended in, so that one in which nothing changed ends at once. */
#pragma once

#include "bundle/bundle.h"

/* Opens the bundle that was remembered under the key, if the store still has it. */
bool finished_recall(struct store *store, const struct digest *key, struct bundle *bundle,
                     bool *found, struct error *error);
bool finished_remember(struct store *store, const struct digest *key, const struct bundle *bundle,
                       struct error *error);
