/* The first half of `gc`: retiring the bundles that are not in use, and finding what is left. */
#pragma once

#include "bundle/format/digests.h"
#include "bundle/store/store.h"

struct reachable {
    struct digests portables;
    struct digests parts;
    struct digests blobs;
    struct digests flats;
    uint64_t retired_count;
};

/* The caller holds store_lock(), and keeps it while it acts on the answer. */
bool reachable_find(struct store *store, struct reachable *reachable, struct error *error);
void reachable_clear(struct reachable *reachable);
#define auto_reachable CLEANUP(reachable_clear)
