/* The files of an OCI image layout, or of a `docker save`, in a folder or in a plain tar archive.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/digest.h"
#include "common/files/json.h"

#define LAYOUT_MARK_FILE "oci-layout"
#define LAYOUT_INDEX_FILE "index.json"
#define LAYOUT_BLOBS "blobs/sha256/"
#define LAYOUT_NAME_NOTE "org.opencontainers.image.ref.name"

struct oci_layout {
    /* These are the caller's to set. The descriptor is closed with the layout. */
    int fd;
    bool is_folder;
    /* Another tool wrote it: its links must stay in the folder, and tar's end mark may be missing.
     */
    bool is_foreign;

    json_t *files; /* of an archive: by path, [OFFSET, SIZE] or the path that it links to */
    uint64_t next_header;
};

/* A run of bytes in an open file. */
struct layout_file {
    int fd; /* the caller's to close */
    uint64_t offset;
    uint64_t size;
};

/*
 * Reads an archive's headers until it has found `wanted`, or all of them if that is NULL. From then
 * on any thread may ask for those files.
 */
bool oci_layout_list(struct oci_layout *layout, const char *wanted, struct error *error);
bool oci_layout_has(const struct oci_layout *layout, const char *name);
bool oci_layout_open_file(const struct oci_layout *layout, const char *name,
                          struct layout_file *file, struct error *error);
/* Replaces `contents`. */
bool oci_layout_read(const struct oci_layout *layout, const char *name, uint64_t limit,
                     struct buffer *contents, struct error *error);
void oci_layout_close(struct oci_layout *layout);
#define auto_oci_layout __attribute__((cleanup(oci_layout_close)))

char *oci_blob_name(const struct digest *digest) __attribute__((returns_nonnull));
