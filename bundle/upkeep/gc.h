/* Freeing what nothing uses. A bundle is in use while it has a name, a pin or a lease. */
#pragma once

#include "bundle/store/store.h"
#include "bundle/upkeep/usage.h"

struct gc_request {
    /* Cached files go, least recently used first, until the store is no larger than this... */
    uint64_t size_budget;
    /* ...and so do those that were last used longer ago than this. */
    uint64_t unused_for_ms;
};

struct gc_result {
    uint64_t bundles;
    uint64_t blobs;
    uint64_t cached_files;
    uint64_t scratch_folders;
    uint64_t freed_bytes;
    struct store_usage usage; /* afterwards */
};

/* Safe beside anything else that uses the store, and at whatever moment it is killed. */
bool store_collect(struct store *store, const struct gc_request *request, struct gc_result *result,
                   struct error *error);

/* Makes a bundle unusable at once, unless it is in use. Its bytes wait for store_collect(). */
bool bundle_retire(struct store *store, const struct digest *bundle, struct error *error);
