/* A set of digests, for asking which blobs two manifests share. A zeroed set is empty. */
#pragma once

#include "bundle/manifest.h"

struct blob_set {
    struct digest *digests; /* sorted */
    size_t count;
};

/* Adds the manifest's config and layers. */
void blob_set_add_manifest(struct blob_set *set, const struct manifest *manifest);
bool blob_set_has(const struct blob_set *set, const struct digest *digest);
void blob_set_clear(struct blob_set *set);
#define auto_blob_set CLEANUP(blob_set_clear)
