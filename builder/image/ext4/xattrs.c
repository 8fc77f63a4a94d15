#include "builder/image/ext4/layout.h"

#include <string.h>

#include "builder/image/acl.h"
#include "common/base/text.h"

/* A word of zeros ends the list of rows. */
#define END_SIZE 4

/* An xattr as ext4 stores it: a number stands for the start of its name. */
struct stored {
    uint8_t prefix;
    const char *rest;
    struct buffer value;
};

/* Rows grow up from `next_row`, and their values down from `values`. Offsets count from `base`. */
struct area {
    unsigned char *base;
    size_t next_row;
    size_t values;
};

static bool convert(const struct xattr *xattr, struct stored *stored, struct error *error)
{
    static const char *const prefixes[] = {
        [1] = "user.",    [2] = ACL_ACCESS_XATTR, [3] = ACL_DEFAULT_XATTR,
        [4] = "trusted.", [6] = "security.",
    };
    stored->rest = xattr->name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (prefixes[i] && text_starts_with(xattr->name, prefixes[i])) {
            stored->prefix = (uint8_t)i;
            stored->rest = xattr->name + strlen(prefixes[i]);
        }
    }
    if (strlen(xattr->name) > ENTRY_NAME_MAX)
        return fail(error, "the name of an xattr is longer than %d bytes", ENTRY_NAME_MAX);
    if (text_starts_with(xattr->name, "system."))
        return acl_to_disk(xattr, &stored->value) || fail(error, "its ACL is not well formed");
    buffer_add(&stored->value, xattr->value, xattr->size);
    return true;
}

/* The order in which the kernel searches a block. */
static int compare_stored(const void *first, const void *second)
{
    const struct stored *one = first;
    const struct stored *other = second;
    if (one->prefix != other->prefix)
        return one->prefix - other->prefix;
    if (strlen(one->rest) != strlen(other->rest))
        return strlen(one->rest) < strlen(other->rest) ? -1 : 1;
    return strcmp(one->rest, other->rest);
}

static bool add_if_room(struct area *area, const struct stored *stored)
{
    size_t name_length = strlen(stored->rest);
    size_t row_size = EXT2_EXT_ATTR_LEN(name_length);
    size_t value_size = EXT2_EXT_ATTR_SIZE(stored->value.size);
    if (area->next_row + row_size + END_SIZE + value_size > area->values)
        return false;

    area->values -= value_size;
    struct ext2_ext_attr_entry *row = (void *)(area->base + area->next_row);
    row->e_name_len = (uint8_t)name_length;
    row->e_name_index = stored->prefix;
    row->e_value_offs = value_size > 0 ? (uint16_t)area->values : 0;
    row->e_value_size = (uint32_t)stored->value.size;
    memcpy(row + 1, stored->rest, name_length);
    memcpy(area->base + area->values, buffer_text(&stored->value), stored->value.size);
    row->e_hash = ext2fs_ext_attr_hash_entry(row, area->base + area->values);
    area->next_row += row_size;
    return true;
}

static bool place_all(struct layout *layout, const struct stored *all, size_t count,
                      struct disk_inode *inode, struct error *error)
{
    const uint32_t magic = EXT2_EXT_ATTR_MAGIC;
    struct area in_inode = {inode->xattrs + sizeof magic, 0, sizeof inode->xattrs - sizeof magic};
    union {
        struct ext2_ext_attr_header header;
        unsigned char bytes[DISK_BLOCK];
    } block = {.bytes = {0}};
    struct area in_block = {block.bytes, sizeof block.header, DISK_BLOCK};

    for (size_t i = 0; i < count; i++) {
        if (!add_if_room(&in_inode, &all[i]) && !add_if_room(&in_block, &all[i]))
            return fail(error, "its xattrs take more than the 4 KiB that ext4 has for them");
    }
    if (in_inode.next_row > 0)
        memcpy(inode->xattrs, &magic, sizeof magic);
    if (in_block.next_row == sizeof block.header)
        return true;

    /* The block's hash stays 0, which tells the kernel not to share it between files. */
    block.header.h_magic = magic;
    block.header.h_refcount = 1;
    block.header.h_blocks = 1;
    inode->fields.i_file_acl = (uint32_t)layout->next_block;
    inode_count_blocks(inode, 1);
    return layout_append(layout, &block, 1, error);
}

bool write_xattrs(struct layout *layout, const struct entry *entry, struct disk_inode *inode,
                  struct error *error)
{
    size_t count = entry->xattr_count;
    if (count == 0)
        return true;
    auto_free struct stored *all = allocate_array(count, sizeof *all);
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < count; i++)
        succeeded = convert(&entry->xattrs[i], &all[i], error);
    if (succeeded) {
        qsort(all, count, sizeof *all, compare_stored);
        succeeded = place_all(layout, all, count, inode, error);
    }
    for (size_t i = 0; i < count; i++)
        buffer_clear(&all[i].value);
    return succeeded;
}
