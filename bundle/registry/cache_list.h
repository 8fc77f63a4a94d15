/* The manifest of a shared build cache: each layer is one entry of the store's cache, in zstd. */
#pragma once

#include "bundle/format/manifest.h"
#include "common/base/buffer.h"

#define CACHE_CONFIG "{\"format\":1}"
/* Amazon's registry takes 4200 layers in a manifest, and this many stay well under 4 MiB. */
#define CACHE_ENTRIES_MAX 4000

struct cache_entry {
    char *area;
    struct digest key;
    struct descriptor plain;
    struct descriptor packed;
    uint64_t age; /* how often the cache has gained entries since this one was used */
};

struct cache_list {
    struct cache_entry *entries;
    size_t count;
};

bool cache_list_parse(const void *data, size_t size, struct cache_list *list, struct error *error);
void cache_list_encode(const struct cache_list *list, struct buffer *text);

/* Adds a copy. */
void cache_list_add(struct cache_list *list, const struct cache_entry *entry);
const struct cache_entry *cache_list_find(const struct cache_list *list, const char *area,
                                          const struct digest *key);

void cache_list_clear(struct cache_list *list);
#define auto_cache_list CLEANUP(cache_list_clear)
