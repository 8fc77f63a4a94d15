/* The ext4 reader, as it runs inside its jail. */
#pragma once

#include "builder/image/ext4/library.h"
#include "builder/image/layer.h"
#include "common/base/list.h"

/* Where the disk's file has data. The rest is holes, which are never copied. */
struct disk_map {
    int fd;
    uint64_t size;
    uint64_t data_size;
    struct data_range *ranges;
    size_t range_count;
};

bool disk_map_load(int disk, struct disk_map *map, struct error *error);
void disk_map_clear(struct disk_map *map);
#define auto_disk_map CLEANUP(disk_map_clear)

/* An inode as an entry, without its paths. The entry points into the other members. */
struct inode_entry {
    struct entry entry;
    struct data_range *ranges;
    uint64_t *range_offsets;
    struct buffer target;
    struct list xattr_names;
    struct xattr *xattrs;
    bool has_many_names;
};

bool inode_entry_read(ext2_filsys system, const struct disk_map *map, ext2_ino_t number,
                      struct inode_entry *found, struct error *error);
void inode_entry_clear(struct inode_entry *found);

/* Refuses a disk that these readers would misread. Free `*system` whatever the result. */
bool open_disk(const struct disk_map *map, ext2_filsys *system, struct error *error);
/* Writes a struct data_range to `found` for each piece of the disk that no file needs. */
bool find_unused(const struct disk_map *map, int found, struct error *error);
bool read_disk(const struct disk_map *map, int layer, bool with_data, struct error *error);
