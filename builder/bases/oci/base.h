/* OCI images as bases: from a registry, an OCI layout, or a `docker save` archive. */
#pragma once

#include "bundle/store/store.h"
#include "spec/template.h"

/* Exactly one of `reference` and `path` is set. */
struct oci_request {
    const char *reference;       /* as Docker spells it, such as python:3.12-slim */
    const char *path;            /* a layout folder or archive; PATH:TAG picks one of several */
    const struct digest *pinned; /* an earlier `oci_base.digest`, or NULL to follow the tag */
    bool offline;                /* use the store alone */
};

/* A tar with OCI whiteouts: plain, or compressed with gzip or zstd. */
struct oci_layer {
    struct digest digest; /* of those bytes, so it can key whatever is made from them */
    uint64_t size;
    int fd; /* -1 until oci_base_fetch_layers(); then a whole, checked file, and its lease */
};

struct oci_base {
    struct digest digest;      /* what a lock pins: for a registry, what the tag pointed at */
    struct inheritance config; /* text that the image does not set is NULL */
    struct oci_layer *layers;  /* lowest first */
    size_t layer_count;
    struct oci_source *source;
};

/*
 * Finds the image for linux/amd64 and reads its config, but no layer. An image that is pinned and
 * was opened before costs no request. A `path` is always read as it is now: `pinned` does not apply
 * to it, and the caller compares `digest` with its lock.
 */
bool oci_base_open(struct store *store, const struct oci_request *request, struct oci_base *base,
                   struct error *error);

/* Brings the layers that the store lacks, in parallel, and opens all of them. */
bool oci_base_fetch_layers(struct oci_base *base, struct error *error);

void oci_base_clear(struct oci_base *base);
#define auto_oci_base CLEANUP(oci_base_clear)
