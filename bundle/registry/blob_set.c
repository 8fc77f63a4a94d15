#include "bundle/registry/blob_set.h"

#include <string.h>

static int compare_digests(const void *first, const void *second)
{
    return memcmp(first, second, sizeof(struct digest));
}

void blob_set_add_manifest(struct blob_set *set, const struct manifest *manifest)
{
    *ARRAY_APPEND(set->digests, set->count) = manifest->config.digest;
    for (size_t i = 0; i < manifest->layer_count; i++)
        *ARRAY_APPEND(set->digests, set->count) = manifest->layers[i].blob.digest;
    qsort(set->digests, set->count, sizeof *set->digests, compare_digests);
}

bool blob_set_has(const struct blob_set *set, const struct digest *digest)
{
    return set->count > 0 &&
           bsearch(digest, set->digests, set->count, sizeof *digest, compare_digests);
}

void blob_set_clear(struct blob_set *set)
{
    free(set->digests);
    *set = (struct blob_set){0};
}
