/* The disk's size, groups, bitmaps, journal and superblock. */
#include "builder/image/ext4/layout.h"

#include <string.h>

#include "common/files/io.h"

#define INODES_PER_GROUP_MAX (8 * DISK_BLOCK)
/* As mke2fs would give, with a floor for small disks. Unused inodes are holes, and cost nothing. */
#define FREE_BLOCKS_PER_INODE 4
#define FREE_INODES_MIN 16384
/* The kernel withholds 2% of a disk from everyone, up to this many blocks. */
#define WITHHELD_BLOCKS_MAX 4096
/* For the extent trees of the files that will fill the free space. */
#define SPARE_BLOCKS 64
/* libext2fs drops a last group that is not this much larger than its own tables. */
#define LAST_GROUP_MARGIN 64
/* How many data units the inode tables are aligned to, as every folder moves with them. */
#define TABLE_UNITS 8

/* One UUID for all disks, so that they share blocks. A guest never has two, nor mounts by UUID. */
static const unsigned char disk_uuid[16] = {0x68, 0x61, 0x72, 0x64, 0x74, 0x61, 0x43, 0x6b,
                                            0x80, 0x00, 0x72, 0x6f, 0x6f, 0x74, 0x66, 0x73};

struct geometry {
    uint64_t blocks;
    uint64_t groups;
    uint64_t table_blocks; /* for each group */
};

static uint64_t divide_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) / unit;
}

bool reserve_inode_tables(struct layout *layout, struct error *error)
{
    if (layout->next_block + layout->free_blocks > DISK_BLOCKS_MAX / 16 * 15)
        return fail(error, "the image and its free space are larger than 14 TiB");
    uint64_t free_inodes = larger(layout->free_blocks / FREE_BLOCKS_PER_INODE, FREE_INODES_MIN);
    layout->inode_count = round_up(layout->last_inode + free_inodes, 4096);

    /*
     * Each group's table is rounded up to a block, and the groups are not counted yet. This guess
     * is generous: no file has four blocks of metadata to its name. What is left over is free.
     */
    uint64_t table_blocks = layout->inode_count / INODES_PER_BLOCK;
    uint64_t most_blocks = 2 * (layout->next_block + layout->free_blocks) + 4 * layout->inode_count;
    table_blocks += round_up(most_blocks / BLOCKS_PER_GROUP + 2, 256);

    layout_align(layout, layout_data_unit(layout) * TABLE_UNITS);
    layout->inode_table = layout->next_block;
    layout->next_block += table_blocks;
    return true;
}

static struct geometry choose_geometry(const struct layout *layout)
{
    /* Gaps are counted as free space, and what the inode tables leave over is a gift. */
    uint64_t blocks = layout->next_block - layout->gap_blocks + JOURNAL_BLOCKS;
    blocks += layout->free_blocks + SPARE_BLOCKS;
    blocks += 3 * (blocks / BLOCKS_PER_GROUP + 2) + 3 * layout->inode_count / INODES_PER_GROUP_MAX;
    blocks += smaller(blocks / 49 + 1, WITHHELD_BLOCKS_MAX);

    struct geometry geometry = {0};
    geometry.groups = larger(divide_up(blocks, BLOCKS_PER_GROUP),
                             divide_up(layout->inode_count, INODES_PER_GROUP_MAX));
    geometry.table_blocks = divide_up(layout->inode_count / INODES_PER_BLOCK, geometry.groups);
    uint64_t full_groups = (geometry.groups - 1) * BLOCKS_PER_GROUP;
    geometry.blocks = larger(blocks, full_groups + geometry.table_blocks + LAST_GROUP_MARGIN);
    return geometry;
}

/*
 * There are no metadata checksums, which would make every inode unlike every other: the store
 * checks the disk's bytes. There are no spare superblocks, which would interrupt the file data.
 */
static bool make_file_system(const struct layout *layout, struct geometry geometry,
                             ext2_filsys *made, struct error *error)
{
    struct ext2_super_block wanted = {
        .s_rev_level = EXT2_DYNAMIC_REV,
        .s_log_block_size = 2,
        .s_blocks_count = (uint32_t)geometry.blocks,
        .s_inodes_count = (uint32_t)(geometry.groups * geometry.table_blocks * INODES_PER_BLOCK),
        .s_inode_size = INODE_SIZE,
        .s_log_groups_per_flex = 4,
        .s_feature_compat = EXT2_FEATURE_COMPAT_EXT_ATTR | EXT2_FEATURE_COMPAT_DIR_INDEX |
                            EXT4_FEATURE_COMPAT_SPARSE_SUPER2,
        .s_feature_incompat = EXT2_FEATURE_INCOMPAT_FILETYPE | EXT3_FEATURE_INCOMPAT_EXTENTS |
                              EXT4_FEATURE_INCOMPAT_FLEX_BG,
        .s_feature_ro_compat =
            EXT2_FEATURE_RO_COMPAT_SPARSE_SUPER | EXT2_FEATURE_RO_COMPAT_LARGE_FILE |
            EXT4_FEATURE_RO_COMPAT_HUGE_FILE | EXT4_FEATURE_RO_COMPAT_GDT_CSUM |
            EXT4_FEATURE_RO_COMPAT_DIR_NLINK | EXT4_FEATURE_RO_COMPAT_EXTRA_ISIZE,
    };
    errcode_t code = ext2fs_initialize(descriptor_name(layout->disk).text, EXT2_FLAG_64BITS,
                                       &wanted, &descriptor_io, made);
    if (!library_check(code, "cannot lay out the disk", error))
        return false;
    struct ext2_super_block *super = (*made)->super;
    if (super->s_blocks_count != wanted.s_blocks_count ||
        super->s_inodes_count != wanted.s_inodes_count ||
        super->s_blocks_per_group != BLOCKS_PER_GROUP)
        return fail(error, "libext2fs changed the disk's geometry");

    /* To the library, a time of 0 means the present. */
    (*made)->now = 1;
    super->s_mkfs_time = super->s_lastcheck = 1;
    super->s_max_mnt_count = -1;
    super->s_errors = EXT2_ERRORS_RO;
    super->s_default_mount_opts = EXT2_DEFM_XATTR_USER | EXT2_DEFM_ACL;
    super->s_def_hash_version = EXT2_HASH_HALF_MD4;
    super->s_flags = EXT2_FLAGS_UNSIGNED_HASH;
    memcpy(super->s_uuid, disk_uuid, sizeof super->s_uuid);
    memcpy(super->s_hash_seed, folder_hash_seed, sizeof super->s_hash_seed);
    return true;
}

static void place_tables(struct layout *layout, ext2_filsys system, struct geometry geometry)
{
    for (dgrp_t group = 0; group < geometry.groups; group++) {
        ext2fs_inode_table_loc_set(system, group,
                                   layout->inode_table + group * geometry.table_blocks);
        ext2fs_block_bitmap_loc_set(system, group, layout->next_block + group);
        ext2fs_inode_bitmap_loc_set(system, group, layout->next_block + geometry.groups + group);
        /* Or the guest would zero the tables again after it boots. */
        ext2fs_bg_flags_set(system, group, EXT2_BG_INODE_ZEROED);
    }
    layout_mark(layout, layout->inode_table, geometry.groups * geometry.table_blocks);
    layout_mark(layout, layout->next_block, 2 * geometry.groups);
    layout->next_block += 2 * geometry.groups;
}

/* Only the journal's first block is written. The rest is a hole, which reads as zeros. */
static bool write_journal(struct layout *layout, ext2_filsys system, struct error *error)
{
    struct block_run run = {layout->next_block, JOURNAL_BLOCKS};
    layout_mark(layout, run.start, run.count);
    struct disk_inode inode = {
        .fields.i_mode = S_IFREG | 0600,
        .fields.i_links_count = 1,
        .fields.i_size = JOURNAL_BLOCKS * DISK_BLOCK,
        .fields.i_extra_isize = sizeof inode.fields - EXT2_GOOD_OLD_INODE_SIZE,
    };
    auto_free char *first_block = NULL;
    errcode_t code = ext2fs_create_journal_superblock(system, JOURNAL_BLOCKS, 0, &first_block);
    if (!library_check(code, "cannot make the journal", error) ||
        !extents_attach_run(layout, &inode, run, error))
        return false;

    struct ext2_super_block *super = system->super;
    ext2fs_set_feature_journal(super);
    super->s_journal_inum = EXT2_JOURNAL_INO;
    super->s_jnl_backup_type = EXT3_JNL_BACKUP_BLOCKS;
    memcpy(super->s_jnl_blocks, inode.fields.i_block, sizeof inode.fields.i_block);
    super->s_jnl_blocks[EXT2_N_BLOCKS + 1] = inode.fields.i_size;

    uint64_t offset = layout->inode_table * DISK_BLOCK + (EXT2_JOURNAL_INO - 1) * INODE_SIZE;
    if (!write_all_at(layout->disk, first_block, DISK_BLOCK, run.start * DISK_BLOCK) ||
        !write_all_at(layout->disk, &inode, sizeof inode, offset))
        return fail_errno(error, "cannot write the disk");
    return true;
}

static void mark_used(const struct layout *layout, ext2_filsys system)
{
    for (size_t i = 0; i < layout->used_count; i++)
        ext2fs_block_alloc_stats_range(system, layout->used[i].start, (blk_t)layout->used[i].count,
                                       +1);
    for (ext2_ino_t number = 1; number < EXT2_GOOD_OLD_FIRST_INO; number++) {
        if (number != EXT2_ROOT_INO)
            ext2fs_inode_alloc_stats2(system, number, +1, false);
    }
    for (size_t i = 0; i < layout->item_count; i++) {
        const struct file *file = layout->items[i].node->file;
        ext2fs_inode_alloc_stats2(system, file->inode_number, +1, S_ISDIR(file->mode));
    }
    for (dgrp_t group = 0; group < system->group_desc_count; group++)
        ext2fs_group_desc_csum_set(system, group);
}

bool write_volume(struct layout *layout, struct error *error)
{
    struct geometry geometry = choose_geometry(layout);
    auto_file_system ext2_filsys system = NULL;
    if (ftruncate(layout->disk, (off_t)(geometry.blocks * DISK_BLOCK)) < 0)
        return fail_errno(error, "cannot write the disk");
    if (!make_file_system(layout, geometry, &system, error))
        return false;
    place_tables(layout, system, geometry);
    if (!write_journal(layout, system, error))
        return false;
    mark_used(layout, system);
    return library_check(ext2fs_flush(system), "cannot write the disk", error);
}
