/* An OCI layout that holds one bundle. */
#pragma once

#include "bundle/archive/oci_layout.h"
#include "bundle/format/manifest.h"
#include "bundle/store/store.h"

struct saved {
    struct oci_layout layout;
    struct descriptor bundle;
    char *name; /* may be NULL */
};

/* Reads no further than it must to find the bundle's digest. "-" is standard input. */
bool saved_open(struct store *store, const char *path, struct saved *saved, struct error *error);
/* Replaces `contents`. The size is checked, and the digest is left to the caller. */
bool saved_read(const struct saved *saved, const struct descriptor *blob, struct buffer *contents,
                struct error *error);
void saved_close(struct saved *saved);
#define auto_saved CLEANUP(saved_close)
