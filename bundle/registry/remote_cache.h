/*
 * The store's cache, shared through a registry. While it is attached, a miss looks in the remotes,
 * and every entry that is used is noted, to be pushed.
 */
#pragma once

#include "bundle/store/store.h"
#include "common/base/list.h"

struct remote_cache;

/*
 * The remotes in `from` are tried in order, and one that fails is passed over. `to` may be NULL.
 * This makes no request yet, and leaves `*cache` NULL if there is no remote at all.
 */
bool remote_cache_attach(struct store *store, const struct list *from, const char *to,
                         struct remote_cache **cache, struct error *error);

/* Adds what was used to the remote `to`. Does nothing without one, or if `cache` is NULL. */
bool remote_cache_push(struct remote_cache *cache, struct error *error);

void remote_cache_detach(struct remote_cache *cache);
DEFINE_POINTER_CLEANUP(struct remote_cache, remote_cache_detach)
#define auto_remote_cache CLEANUP(remote_cache_detach_pointer)
