/* The lower layers of a step's overlay, unpacked once and kept in the store's cache. */
#pragma once

#include "builder/steps/layers.h"
#include "bundle/store/store.h"
#include "common/confine/user_namespace.h"

struct lowers {
    struct list paths; /* lowest first */
    int *leases;
    size_t count;
};

/* Gives none if the store is on a file system that an overlay cannot use. */
bool lowers_open(struct store *store, struct layers *layers, const struct mapped_ids *ids,
                 struct lowers *lowers, struct error *error);
void lowers_clear(struct lowers *lowers);
#define auto_lowers CLEANUP(lowers_clear)
