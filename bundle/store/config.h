/* The config blobs of a bundle's parts: all that a restore has to read. */
#pragma once

#include "bundle/store/bundle.h"

/* What a boot loads whole, and what the monitor reads at each restore. Both are far below this. */
#define BOOT_FILE_SIZE_MAX (2 * GIB)

/* Neither reads nor writes the manifest's digest. */
bool portable_parse(const void *data, size_t size, struct portable *portable, struct error *error);
char *portable_encode(const struct portable *portable) __attribute__((returns_nonnull));
void portable_clear(struct portable *portable);

bool snapshot_parse(const void *data, size_t size, struct snapshot *snapshot, struct error *error);
char *snapshot_encode(const struct snapshot *snapshot) __attribute__((returns_nonnull));
void snapshot_clear(struct snapshot *snapshot);

/* Refuses a snapshot that was made from another portable part. */
bool snapshot_check_binding(const struct snapshot *snapshot, const struct digest *portable,
                            struct error *error);

/* The files of a part. A portable part's first is its disk, and a snapshot's its memory. */
struct contents {
    struct content items[4];
    size_t count;
};

struct contents portable_contents(const struct portable *portable);
struct contents snapshot_contents(const struct snapshot *snapshot);
