#include "builder/image/ext4/layout.h"

#include <string.h>

#define SECTORS_PER_BLOCK (DISK_BLOCK / 512)
/* In blocks: what anchors round to among folders. */
#define METADATA_UNIT 128
/* From 1901 to 2310. e2fsck takes later times for the mistakes of old kernels. */
#define TIME_MIN ((int64_t)INT32_MIN)
#define TIME_MAX ((int64_t)INT32_MAX + (INT64_C(2) << 32))

_Static_assert(sizeof(struct disk_inode) == INODE_SIZE, "xattrs fill the rest of an inode");

void inode_count_blocks(struct disk_inode *inode, uint64_t count)
{
    struct ext2_inode_large *fields = &inode->fields;
    uint64_t sectors = (uint64_t)fields->osd2.linux2.l_i_blocks_hi << 32 | fields->i_blocks;
    sectors += count * SECTORS_PER_BLOCK;
    fields->i_blocks = (uint32_t)sectors;
    fields->osd2.linux2.l_i_blocks_hi = (uint16_t)(sectors >> 32);
}

int64_t disk_time(const struct file *file)
{
    return file->mtime < TIME_MIN ? TIME_MIN : file->mtime > TIME_MAX ? TIME_MAX : file->mtime;
}

/* Layers record only when a file was changed, so all four times are that one. */
static void set_times(struct ext2_inode_large *fields, const struct file *file)
{
    int64_t time = disk_time(file);
    uint32_t low = (uint32_t)time;
    uint32_t extra = (uint32_t)((time - (int32_t)low) >> 32) | file->mtime_ns << EXT4_EPOCH_BITS;
    fields->i_mtime = fields->i_atime = fields->i_ctime = fields->i_crtime = low;
    fields->i_mtime_extra = fields->i_atime_extra = extra;
    fields->i_ctime_extra = fields->i_crtime_extra = extra;
}

static void set_device(struct ext2_inode_large *fields, uint32_t major, uint32_t minor)
{
    if (major <= UINT8_MAX && minor <= UINT8_MAX)
        fields->i_block[0] = major << 8 | minor;
    else
        fields->i_block[1] = (minor & 0xff) | major << 8 | (minor & ~0xffU) << 12;
}

static bool write_link(struct layout *layout, const char *target, struct disk_inode *inode,
                       struct error *error)
{
    size_t length = strlen(target);
    inode->fields.i_size = (uint32_t)length;
    if (length < sizeof inode->fields.i_block) {
        memcpy(inode->fields.i_block, target, length);
        return true;
    }
    char block[DISK_BLOCK] = {0};
    memcpy(block, target, length + 1);
    struct block_run run = {layout->next_block, 1};
    return layout_append(layout, block, 1, error) && extents_attach_run(layout, inode, run, error);
}

static bool write_inode(struct layout *layout, const struct item *item, struct error *error)
{
    const struct file *file = item->node->file;
    struct entry entry;
    node_to_entry(layout->tree, item->node, &entry);
    struct disk_inode inode = {
        .fields.i_mode = file->mode,
        .fields.i_uid = (uint16_t)entry.uid,
        .fields.i_gid = (uint16_t)entry.gid,
        .fields.osd2.linux2.l_i_uid_high = (uint16_t)(entry.uid >> 16),
        .fields.osd2.linux2.l_i_gid_high = (uint16_t)(entry.gid >> 16),
        .fields.i_size = (uint32_t)entry.size,
        .fields.i_size_high = (uint32_t)(entry.size >> 32),
        .fields.i_links_count = (uint16_t)file->link_count,
        .fields.i_extra_isize = sizeof inode.fields - EXT2_GOOD_OLD_INODE_SIZE,
    };
    set_times(&inode.fields, file);

    bool written = true;
    const struct ext3_extent *extents =
        layout->extents ? layout->extents + item->first_extent : NULL;
    if (S_ISREG(entry.mode))
        written = extents_attach(layout, &inode, extents, item->extent_count, error);
    else if (S_ISDIR(entry.mode))
        written = write_folder(layout, item->node, &inode, error);
    else if (S_ISLNK(entry.mode))
        written = write_link(layout, entry.target, &inode, error);
    else
        set_device(&inode.fields, entry.device_major, entry.device_minor);

    uint64_t offset = layout->inode_table * DISK_BLOCK;
    offset += (uint64_t)(file->inode_number - 1) * INODE_SIZE;
    return written && write_xattrs(layout, &entry, &inode, error) &&
           write_behind_add(layout->inodes, offset, &inode, sizeof inode, error);
}

bool write_inodes(struct layout *layout, struct error *error)
{
    for (size_t i = 0; i < layout->item_count; i++) {
        const struct item *item = &layout->items[i];
        if (item->is_anchor)
            layout_align(layout, METADATA_UNIT);
        if (!write_inode(layout, item, error)) {
            char path[ENTRY_PATH_MAX + 1];
            node_path(item->node, path);
            return fail_context(error, "cannot put %s on the disk", show_path(path).text);
        }
    }
    return true;
}
