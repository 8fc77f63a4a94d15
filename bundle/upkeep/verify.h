/* Checking the store against its digests, and mending it. */
#pragma once

#include "bundle/store/store.h"
#include "common/base/list.h"

struct verdict {
    uint64_t bundles;
    uint64_t blobs;
    uint64_t flat_files;
    struct list problems;
    struct list repairs;
    struct list lost_names; /* removed, because their bundles could not be mended */
};

/*
 * Damage is no failure: it is in `problems`. A repair leaves a store that has none. It makes chunks
 * again from sound flat files, and removes what it cannot mend, so that the next pull or build
 * does.
 */
bool store_verify(struct store *store, bool repair, struct verdict *verdict, struct error *error);
void verdict_clear(struct verdict *verdict);
#define auto_verdict CLEANUP(verdict_clear)
