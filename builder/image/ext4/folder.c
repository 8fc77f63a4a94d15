/*
 * Folders. One that outgrows a block gets ext4's hash index, which libext2fs cannot build: a root
 * block, the leaves in the order of their hashes, and then a middle level if the root is too small.
 */
#include "builder/image/ext4/layout.h"

#include <string.h>

#define NAME_OFFSET 8
#define DOT_RECORD_SIZE 12
#define ROOT_INFO_OFFSET (2 * DOT_RECORD_SIZE)
#define ROOT_ROWS_OFFSET (ROOT_INFO_OFFSET + sizeof(struct ext2_dx_root_info))
#define ROWS_IN_ROOT ((DISK_BLOCK - ROOT_ROWS_OFFSET) / sizeof(struct ext2_dx_entry))
#define ROWS_IN_MIDDLE ((DISK_BLOCK - NAME_OFFSET) / sizeof(struct ext2_dx_entry))

const uint32_t folder_hash_seed[4] = {0x64726168, 0x6b636174, 0x64726168, 0x6b636174};

struct name {
    const struct node *node;
    ext2_dirhash_t hash;
};

struct folder {
    struct name *names;
    size_t name_count;
    struct buffer blocks;
    size_t last_record; /* the offsets of the newest record, and of the end of its name */
    size_t records_end;
};

static void folder_clear(struct folder *folder)
{
    free(folder->names);
    buffer_clear(&folder->blocks);
}

static uint8_t type_of(uint32_t mode)
{
    static const uint8_t types[] = {
        [S_IFREG >> 12] = EXT2_FT_REG_FILE, [S_IFDIR >> 12] = EXT2_FT_DIR,
        [S_IFCHR >> 12] = EXT2_FT_CHRDEV,   [S_IFBLK >> 12] = EXT2_FT_BLKDEV,
        [S_IFIFO >> 12] = EXT2_FT_FIFO,     [S_IFLNK >> 12] = EXT2_FT_SYMLINK,
    };
    return types[mode >> 12];
}

static size_t record_size(const char *name)
{
    return round_up(NAME_OFFSET + strlen(name), 4);
}

static void set_record_length(struct folder *folder, size_t record, size_t end)
{
    uint16_t length = (uint16_t)(end - record);
    memcpy(folder->blocks.data + record + offsetof(struct ext2_dir_entry_2, rec_len), &length,
           sizeof length);
}

/* A new block holds one unused record that spans it. Gives its number in the folder. */
static uint32_t add_block(struct folder *folder)
{
    size_t start = folder->blocks.size;
    memset(buffer_reserve(&folder->blocks, DISK_BLOCK), 0, DISK_BLOCK);
    buffer_commit(&folder->blocks, DISK_BLOCK);
    set_record_length(folder, start, start + DISK_BLOCK);
    folder->last_record = folder->records_end = start;
    return (uint32_t)(start / DISK_BLOCK);
}

static void add_record(struct folder *folder, const char *name, const struct file *file)
{
    size_t start = folder->records_end;
    struct ext2_dir_entry_2 record = {
        .inode = file->inode_number,
        .rec_len = (uint16_t)(folder->blocks.size - start),
        .name_len = (uint8_t)strlen(name),
        .file_type = type_of(file->mode),
    };
    set_record_length(folder, folder->last_record, start);
    memcpy(folder->blocks.data + start, &record, NAME_OFFSET);
    memcpy(folder->blocks.data + start + NAME_OFFSET, name, record.name_len);
    folder->last_record = start;
    folder->records_end = start + record_size(name);
}

/* The first row has no hash: its place holds the room and the count. */
static void set_rows(char *place, size_t room, const struct ext2_dx_entry *rows, size_t count)
{
    struct ext2_dx_countlimit header = {.limit = (uint16_t)room, .count = (uint16_t)count};
    memcpy(place, rows, count * sizeof *rows);
    memcpy(place, &header, sizeof header);
}

static int compare_hashes(const void *first, const void *second)
{
    const struct name *one = first;
    const struct name *other = second;
    if (one->hash != other->hash)
        return one->hash < other->hash ? -1 : 1;
    return strcmp(one->node->name, other->node->name);
}

/* Gives a row for each leaf. */
static struct ext2_dx_entry *add_leaves(struct folder *folder, size_t *count)
{
    struct name *names = folder->names;
    for (size_t i = 0; i < folder->name_count; i++) {
        const char *text = names[i].node->name;
        ext2fs_dirhash(EXT2_HASH_HALF_MD4_UNSIGNED, text, (int)strlen(text), folder_hash_seed,
                       &names[i].hash, NULL);
    }
    qsort(names, folder->name_count, sizeof *names, compare_hashes);

    struct ext2_dx_entry *rows = NULL;
    for (size_t i = 0; i < folder->name_count; i++) {
        const struct node *node = names[i].node;
        if (i == 0 || folder->records_end + record_size(node->name) > folder->blocks.size) {
            /* The lowest bit says that names of this hash began in the leaf before. */
            bool continues = i > 0 && names[i - 1].hash == names[i].hash;
            *ARRAY_APPEND(rows, *count) =
                (struct ext2_dx_entry){names[i].hash | continues, add_block(folder)};
        }
        add_record(folder, node->name, node->file);
    }
    return rows;
}

static bool add_index(struct folder *folder, struct error *error)
{
    size_t count = 0;
    auto_free struct ext2_dx_entry *rows = add_leaves(folder, &count);
    if (count > ROWS_IN_ROOT * ROWS_IN_MIDDLE)
        return fail(error, "it holds more names than ext4 can index");

    struct ext2_dx_root_info info = {
        .hash_version = EXT2_HASH_HALF_MD4,
        .info_length = sizeof info,
        .indirect_levels = count > ROWS_IN_ROOT,
    };
    if (info.indirect_levels) {
        size_t leaf_count = count;
        count = 0;
        for (size_t i = 0; i < leaf_count; i += ROWS_IN_MIDDLE) {
            uint32_t block = add_block(folder);
            set_rows(folder->blocks.data + (size_t)block * DISK_BLOCK + NAME_OFFSET, ROWS_IN_MIDDLE,
                     rows + i, smaller(leaf_count - i, ROWS_IN_MIDDLE));
            rows[count++] = (struct ext2_dx_entry){rows[i].hash, block};
        }
    }
    memcpy(folder->blocks.data + ROOT_INFO_OFFSET, &info, sizeof info);
    set_rows(folder->blocks.data + ROOT_ROWS_OFFSET, ROWS_IN_ROOT, rows, count);
    return true;
}

bool write_folder(struct layout *layout, const struct node *node, struct disk_inode *inode,
                  struct error *error)
{
    CLEANUP(folder_clear) struct folder folder = {0};
    auto_free struct node **children = folder_children(node->file, &folder.name_count);
    folder.names = allocate_array(folder.name_count, sizeof *folder.names);
    size_t size = 2 * DOT_RECORD_SIZE;
    size_t link_count = 2;
    for (size_t i = 0; i < folder.name_count; i++) {
        folder.names[i].node = children[i];
        size += record_size(children[i]->name);
        link_count += S_ISDIR(children[i]->file->mode);
    }

    add_block(&folder);
    add_record(&folder, ".", node->file);
    add_record(&folder, "..", node->folder ? node->folder : node->file);
    if (size <= DISK_BLOCK) {
        for (size_t i = 0; i < folder.name_count; i++)
            add_record(&folder, children[i]->name, children[i]->file);
    } else if (add_index(&folder, error)) {
        inode->fields.i_flags |= EXT2_INDEX_FL;
    } else {
        return false;
    }

    /* A count of 1 stands for more subfolders than the field can count. */
    inode->fields.i_links_count = link_count > EXT2_LINK_MAX ? 1 : (uint16_t)link_count;
    inode->fields.i_size = (uint32_t)folder.blocks.size;
    struct block_run run = {layout->next_block, folder.blocks.size / DISK_BLOCK};
    return layout_append(layout, folder.blocks.data, run.count, error) &&
           extents_attach_run(layout, inode, run, error);
}
