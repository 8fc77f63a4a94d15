#include "builder/image/nodes.h"

#include <string.h>

#include "common/base/clock.h"

#define SLAB_SIZE (256 * KIB)
#define FIRST_BUCKET_COUNT 256

void *tree_allocate(struct tree *tree, size_t size)
{
    size = round_up(larger(size, 1), sizeof(void *));
    if (size > tree->spare_size) {
        tree->spare_size = larger(size, SLAB_SIZE);
        tree->spare = allocate(tree->spare_size);
        *ARRAY_APPEND(tree->slabs, tree->slab_count) = tree->spare;
        tree->memory_used += tree->spare_size;
    }
    void *memory = tree->spare;
    tree->spare += size;
    tree->spare_size -= size;
    return memory;
}

void *tree_keep(struct tree *tree, const void *bytes, size_t size)
{
    void *copy = tree_allocate(tree, size + 1);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

struct tree *tree_new(void)
{
    struct tree *tree = allocate(sizeof *tree);
    tree->bucket_count = FIRST_BUCKET_COUNT;
    tree->buckets = allocate_array(tree->bucket_count, sizeof *tree->buckets);
    /* So that an archive cannot choose names that share a bucket. No output depends on it. */
    tree->seed = clock_read(CLOCK_MONOTONIC);
    tree->root = tree_allocate(tree, sizeof *tree->root + 1);
    node_make_folder(tree, tree->root, 0755);
    return tree;
}

void tree_free(struct tree *tree)
{
    for (size_t i = 0; i < tree->layer_count; i++)
        close(tree->layers[i]);
    for (size_t i = 0; i < tree->slab_count; i++)
        free(tree->slabs[i]);
    free(tree->layers);
    free(tree->slabs);
    free(tree->buckets);
    free(tree);
}

static struct node **bucket_of(const struct tree *tree, const struct file *folder, const char *name,
                               size_t length)
{
    uint64_t hash = tree->seed ^ (uintptr_t)folder << 8;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ (unsigned char)name[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return &tree->buckets[hash & (tree->bucket_count - 1)];
}

static void add_to_bucket(struct tree *tree, struct node *node)
{
    struct node **bucket = bucket_of(tree, node->folder, node->name, strlen(node->name));
    node->next_in_bucket = *bucket;
    *bucket = node;
}

static void add_buckets(struct tree *tree)
{
    auto_free struct node **old_buckets = tree->buckets;
    size_t old_count = tree->bucket_count;
    tree->bucket_count *= 4;
    tree->buckets = allocate_array(tree->bucket_count, sizeof *tree->buckets);
    for (size_t i = 0; i < old_count; i++) {
        for (struct node *node = old_buckets[i], *next = NULL; node; node = next) {
            next = node->next_in_bucket;
            add_to_bucket(tree, node);
        }
    }
}

static struct node *find_even_removed(const struct tree *tree, const struct file *folder,
                                      const char *name, size_t length)
{
    struct node *node = *bucket_of(tree, folder, name, length);
    while (node && (node->folder != folder || strncmp(node->name, name, length) != 0 ||
                    node->name[length] != '\0'))
        node = node->next_in_bucket;
    return node;
}

struct node *node_child(const struct tree *tree, const struct file *folder, const char *name,
                        size_t length)
{
    struct node *node = find_even_removed(tree, folder, name, length);
    return node && node->file ? node : NULL;
}

struct node *node_add(struct tree *tree, struct file *folder, const char *name, size_t length)
{
    struct node *node = find_even_removed(tree, folder, name, length);
    if (node)
        return node;
    if (++tree->node_count > tree->bucket_count)
        add_buckets(tree);
    node = tree_allocate(tree, offsetof(struct node, name) + length + 1);
    memcpy(node->name, name, length);
    node->folder = folder;
    node->next_in_folder = folder->children;
    folder->children = node;
    add_to_bucket(tree, node);
    return node;
}

void node_make_folder(struct tree *tree, struct node *node, uint32_t permissions)
{
    node->file = tree_allocate(tree, sizeof *node->file);
    node->file->mode = (uint16_t)(S_IFDIR | permissions);
    node->file->layer = (uint32_t)tree->layer_count;
    node->file->node = node;
    if (node->folder)
        node->file->path_length = (uint16_t)(node->folder->path_length + 1 + strlen(node->name));
}

void node_path(const struct node *node, char *path)
{
    path[0] = '/';
    path[node->folder ? node->folder->path_length + 1 + strlen(node->name) : 1] = '\0';
    for (; node->folder; node = node->folder->node) {
        char *slash = path + node->folder->path_length;
        *slash = '/';
        memcpy(slash + 1, node->name, strlen(node->name));
    }
}

void node_to_entry(const struct tree *tree, const struct node *node, struct entry *entry)
{
    const struct file *file = node->file;
    *entry = (struct entry){
        .mode = file->mode,
        .uid = file->uid,
        .gid = file->gid,
        .mtime = file->mtime,
        .mtime_ns = file->mtime_ns,
    };
    if (S_ISREG(file->mode)) {
        entry->size = file->size;
        entry->data.place = DATA_IN_LAYER;
        entry->data.fd = tree->layers[file->layer - 1];
        entry->data.offset = file->offset;
    } else if (S_ISLNK(file->mode)) {
        entry->target = file->target;
    } else if (S_ISCHR(file->mode) || S_ISBLK(file->mode)) {
        entry->device_major = file->device_major;
        entry->device_minor = file->device_minor;
    }
    if (file->extras) {
        entry->xattrs = file->extras->xattrs;
        entry->xattr_count = file->extras->xattr_count;
        entry->data.ranges = file->extras->ranges;
        entry->data.range_count = file->extras->range_count;
    }
}

static int compare_nodes(const void *first, const void *second)
{
    return strcmp((*(struct node *const *)first)->name, (*(struct node *const *)second)->name);
}

struct node **folder_children(const struct file *folder, size_t *count)
{
    struct node **children = NULL;
    *count = 0;
    for (struct node *node = folder->children; node; node = node->next_in_folder) {
        if (node->file)
            *ARRAY_APPEND(children, *count) = node;
    }
    if (children)
        qsort(children, *count, sizeof *children, compare_nodes);
    return children;
}
