/*
 * The inside of a tree. A node is a name in a folder, and leads to a file; hard links are nodes
 * that share one. Nodes are found in one hash table by their folder and name, so replacing a
 * folder drops all that it held at no cost. Nothing is freed before the tree is.
 */
#pragma once

#include "builder/image/tree.h"
#include "common/base/memory.h"

/* Room for about four million files. It bounds what a small, hostile archive can ask for. */
#define TREE_MEMORY_MAX (512 * MIB)
/* As in Linux. */
#define LINKS_FOLLOWED_MAX 40

/* What few files have, kept apart so that the others stay small. */
struct file_extras {
    const struct xattr *xattrs;
    size_t xattr_count;
    const struct data_range *ranges;
    size_t range_count;
};

struct file {
    uint16_t mode;
    uint16_t path_length; /* of a folder; 0 for the root */
    uint32_t uid;
    uint32_t gid;
    uint32_t mtime_ns;
    int64_t mtime;
    /* The layer that holds the data. A folder holds nothing from layers below this one. */
    uint32_t layer;
    uint32_t walk; /* the last walk that met the file, and so owns the next union */
    union {
        struct node *first_name;
        struct {
            uint32_t inode_number;
            uint32_t link_count;
        };
    };
    const struct file_extras *extras;
    union {
        struct {
            uint64_t size;
            uint64_t offset;
        };
        struct {
            struct node *children; /* in no order, with removed ones among them */
            struct node *node;     /* the folder's own name */
        };
        struct {
            uint32_t device_major;
            uint32_t device_minor;
        };
        const char *target;
    };
};

struct node {
    struct node *next_in_bucket;
    struct node *next_in_folder;
    struct file *folder; /* NULL for the root */
    struct file *file;   /* NULL once removed */
    uint32_t layer;      /* the last layer that had an entry at or below this name */
    char name[];
};

struct tree {
    struct node *root;
    int *layers;
    size_t layer_count;
    uint32_t walk;

    struct node **buckets;
    size_t bucket_count; /* a power of two */
    size_t node_count;
    uint64_t seed;

    void **slabs;
    size_t slab_count;
    char *spare;
    size_t spare_size;
    uint64_t memory_used;

    char found_path[ENTRY_PATH_MAX + 1];
};

/* Zeroed memory, and a copy of bytes with a NUL after them, that last as long as the tree. */
void *tree_allocate(struct tree *tree, size_t size) __attribute__((returns_nonnull));
void *tree_keep(struct tree *tree, const void *bytes, size_t size) __attribute__((returns_nonnull));

/* NULL if the folder does not hold the name. */
struct node *node_child(const struct tree *tree, const struct file *folder, const char *name,
                        size_t length);
/* Finds the name, or adds it for the caller to give it a file. */
struct node *node_add(struct tree *tree, struct file *folder, const char *name, size_t length)
    __attribute__((returns_nonnull));
/* Gives the node a new, empty folder that belongs to root. */
void node_make_folder(struct tree *tree, struct node *node, uint32_t permissions);

/* Fills `path`, which has room for the longest. */
void node_path(const struct node *node, char *path);
/* Fills in all but the paths. */
void node_to_entry(const struct tree *tree, const struct node *node, struct entry *entry);
/* A folder's nodes in byte order. The caller frees the array. */
struct node **folder_children(const struct file *folder, size_t *count);

/* Gives a path's names one by one, with the targets of links spliced in as they are met. */
struct path_cursor {
    const char *rests[LINKS_FOLLOWED_MAX + 1];
    size_t depth;
    size_t links_followed;
    const char *name;
    size_t length;
};

static inline struct path_cursor cursor_of(const char *path)
{
    return (struct path_cursor){.rests = {path}};
}

bool cursor_at_end(struct path_cursor *cursor);
/* Moves to the next name, and `*place` up for each ".." on the way. False at the end. */
bool cursor_next(struct path_cursor *cursor, struct node **place);
/* Goes on through the link that was just named. False after too many. */
bool cursor_follow(struct path_cursor *cursor, const struct tree *tree, const struct file *link,
                   struct node **place);

/* The node at a path, or NULL. */
struct node *node_of_path(const struct tree *tree, const char *path, bool follow);
