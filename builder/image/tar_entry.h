/* From one of libarchive's headers to an entry, with every field checked. */
#pragma once

#include "builder/image/layer.h"

struct archive_entry;

/* `entry` points into the other members, and into the header. */
struct tar_entry {
    enum change change;
    bool is_ignored; /* the bookkeeping of a union file system */
    struct entry entry;
    char path[ENTRY_PATH_MAX + 1];
    char hard_link[ENTRY_PATH_MAX + 1];
    struct xattr *xattrs;
    struct data_range *ranges;
    struct buffer acls[2];
};

/* `converted` is zeroed or was used before. The place of the data is left to the caller. */
bool tar_entry_convert(struct archive_entry *header, struct tar_entry *converted,
                       struct error *error);
void tar_entry_clear(struct tar_entry *converted);
