/* Reading an OCI image layout that holds a bundle, from a tar archive or a folder. */
#pragma once

#include "bundle/format/manifest.h"
#include "bundle/store/store.h"
#include "common/base/buffer.h"

#define LAYOUT_MARK_FILE "oci-layout"
#define LAYOUT_INDEX_FILE "index.json"
#define LAYOUT_BLOBS "blobs/sha256/"
#define LAYOUT_NAME_NOTE "org.opencontainers.image.ref.name"

struct oci_layout {
    int fd;
    bool is_folder;
    struct descriptor bundle;
    char *name; /* may be NULL */
    struct archived_file *files;
    size_t file_count;
    uint64_t next_header;
};

/* Reads no further than it must to find the bundle's digest. "-" is standard input. */
bool oci_layout_open(struct store *store, const char *path, struct oci_layout *layout,
                     struct error *error);
/* Finds all the blobs. From then on any thread may ask for them. */
bool oci_layout_list(struct oci_layout *layout, struct error *error);
bool oci_layout_has(const struct oci_layout *layout, const struct digest *digest);
/* Replaces `contents`. The size is checked, and the digest is left to the caller. */
bool oci_layout_read(const struct oci_layout *layout, const struct descriptor *blob,
                     struct buffer *contents, struct error *error);
void oci_layout_close(struct oci_layout *layout);
#define auto_oci_layout CLEANUP(oci_layout_close)
