/*
 * As much of tar as an OCI layout needs: regular files with short names. The runtime reads saved
 * bundles, and libarchive would cost every restore the time to load it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/base/error.h"

#define TAR_BLOCK 512

struct tar_entry {
    char name[260]; /* without ./ in front */
    uint64_t size;
    bool is_file;
    bool is_end;
};

bool tar_parse_header(const unsigned char header[TAR_BLOCK], struct tar_entry *entry,
                      struct error *error);

/* These set errno. The name has fewer than 100 bytes, and one that ends in / is a folder's. */
bool tar_write_entry(int fd, const char *name, const void *data, size_t size);
bool tar_write_end(int fd);
