/* Moving one entry of a shared build cache, as a stream: entries can be larger than memory. */
#pragma once

#include "bundle/registry/cache_list.h"
#include "bundle/registry/repository.h"
#include "bundle/store/store.h"

/* Compresses the file, sends it unless the registry has it, and sets `entry->packed`. */
bool cache_entry_send(struct store *store, struct repository *repository, int fd,
                      struct cache_entry *entry, struct error *error);

/* Fills an empty file, and checks it against `entry->plain`. `task` may be NULL. */
bool cache_entry_fetch(struct repository *repository, const struct cache_entry *entry,
                       struct task *task, int fd, struct error *error);
