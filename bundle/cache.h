/*
 * Files that the store can make again, found by a key: layers, downloads and the like. They appear
 * atomically, and `gc` may remove any that is not leased.
 */
#pragma once

#include "bundle/store.h"

/* Gives a read-only descriptor, which is also the lease, or -1 if there is no such file. */
bool cache_open(struct store *store, const char *area, const struct digest *key, int *fd,
                struct error *error);

/*
 * Makes a store_temporary_file() durable under the key, unless another process was first, and
 * replaces `*fd` with what cache_open() would give.
 */
bool cache_publish(struct store *store, const char *area, const struct digest *key, int *fd,
                   struct error *error);
