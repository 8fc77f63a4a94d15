/* Extent trees, built from the leaves up. */
#include "builder/image/ext4/layout.h"

#include <string.h>

/* Extents and the index rows above them have one size, and both start with their first block. */
#define ROW_SIZE sizeof(struct ext3_extent)
#define ROWS_IN_INODE 4
#define ROWS_IN_BLOCK ((DISK_BLOCK - sizeof(struct ext3_extent_header)) / ROW_SIZE)

void extents_add_block(struct ext3_extent **extents, size_t *count, size_t first,
                       uint64_t file_block, uint64_t disk_block)
{
    struct ext3_extent *last = *count > first ? &(*extents)[*count - 1] : NULL;
    if (last && last->ee_len < EXT_INIT_MAX_LEN && last->ee_block + last->ee_len == file_block &&
        last->ee_start + last->ee_len == disk_block) {
        last->ee_len++;
        return;
    }
    *ARRAY_APPEND(*extents, *count) = (struct ext3_extent){
        .ee_block = (uint32_t)file_block,
        .ee_len = 1,
        .ee_start = (uint32_t)disk_block,
    };
}

static void fill_node(void *node, size_t room, uint16_t depth, const void *rows, size_t count)
{
    struct ext3_extent_header header = {
        .eh_magic = EXT3_EXT_MAGIC,
        .eh_entries = (uint16_t)count,
        .eh_max = (uint16_t)room,
        .eh_depth = depth,
    };
    memcpy(node, &header, sizeof header);
    if (count > 0)
        memcpy((char *)node + sizeof header, rows, count * ROW_SIZE);
}

static bool attach_level(struct layout *layout, struct disk_inode *inode, uint16_t depth,
                         const void *rows, size_t count, struct error *error)
{
    if (count <= ROWS_IN_INODE) {
        fill_node(inode->fields.i_block, ROWS_IN_INODE, depth, rows, count);
        return true;
    }
    auto_free struct ext3_extent_idx *index = NULL;
    size_t index_count = 0;
    for (size_t i = 0; i < count; i += ROWS_IN_BLOCK) {
        const char *first_row = (const char *)rows + i * ROW_SIZE;
        struct ext3_extent_idx *row = ARRAY_APPEND(index, index_count);
        memcpy(&row->ei_block, first_row, sizeof row->ei_block);
        row->ei_leaf = (uint32_t)layout->next_block;
        char block[DISK_BLOCK] = {0};
        fill_node(block, ROWS_IN_BLOCK, depth, first_row, smaller(count - i, ROWS_IN_BLOCK));
        if (!layout_append(layout, block, 1, error))
            return false;
    }
    inode_count_blocks(inode, index_count);
    return attach_level(layout, inode, depth + 1, index, index_count, error);
}

bool extents_attach(struct layout *layout, struct disk_inode *inode,
                    const struct ext3_extent *extents, size_t count, struct error *error)
{
    inode->fields.i_flags |= EXT4_EXTENTS_FL;
    for (size_t i = 0; i < count; i++)
        inode_count_blocks(inode, extents[i].ee_len);
    return attach_level(layout, inode, 0, extents, count, error);
}

bool extents_attach_run(struct layout *layout, struct disk_inode *inode, struct block_run run,
                        struct error *error)
{
    auto_free struct ext3_extent *extents = NULL;
    size_t count = 0;
    for (uint64_t i = 0; i < run.count; i++)
        extents_add_block(&extents, &count, 0, i, run.start + i);
    return extents_attach(layout, inode, extents, count, error);
}
