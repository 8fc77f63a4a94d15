/* Reading and updating the list of a shared build cache. */
#pragma once

#include "bundle/registry/cache_list.h"
#include "bundle/registry/repository.h"
#include "bundle/store/store.h"

/* A cache that does not exist yet is empty. */
bool cache_list_get(struct repository *repository, const struct reference *remote,
                    struct cache_list *list, struct error *error);

/* Of the entries in `used`, only the areas and keys are read. */
bool cache_push(struct store *store, const struct reference *remote, const struct cache_list *used,
                struct error *error);
