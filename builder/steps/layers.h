/* A stack of layers, and the trees that they merge into, which are made only when asked for. */
#pragma once

#include "builder/image/tree.h"
#include "common/base/digest.h"

struct stacked_layer {
    struct digest digest; /* of its bytes */
    int fd;
};

/* A tree that follows the stack upwards, so that each layer is read once. */
struct tree_cursor {
    struct tree *tree;
    size_t depth;
};

/* A zeroed stack is empty. */
struct layers {
    struct stacked_layer *items; /* lowest first */
    size_t count;
    size_t base_count; /* how many of them are the base's */
    struct tree_cursor upper;
    struct tree_cursor lower; /* for comparing a tree with the one before it */
};

/* Takes the descriptor. */
void layers_push(struct layers *layers, const struct digest *digest, int *fd);
/* Fills an empty stack with the layers of another. */
bool layers_copy(struct layers *to, const struct layers *from, struct error *error);
void layers_clear(struct layers *layers);

/* Names the lowest `depth` layers by their bytes. */
struct digest layers_digest(const struct layers *layers, size_t depth);

/* The tree of all layers, which is borrowed until the next call on the stack. */
bool layers_tree(struct layers *layers, struct tree **tree, struct error *error);
/* The trees of the lowest `lower_depth` and `upper_depth` layers, borrowed likewise. */
bool layers_tree_pair(struct layers *layers, size_t lower_depth, size_t upper_depth,
                      struct tree **lower, struct tree **upper, struct error *error);
