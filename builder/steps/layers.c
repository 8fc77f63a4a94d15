#include "builder/steps/layers.h"

#include <fcntl.h>

#include "common/base/memory.h"

void layers_push(struct layers *layers, const struct digest *digest, int *fd)
{
    *ARRAY_APPEND(layers->items, layers->count) = (struct stacked_layer){*digest, take_fd(fd)};
}

bool layers_copy(struct layers *to, const struct layers *from, struct error *error)
{
    for (size_t i = 0; i < from->count; i++) {
        int fd = fcntl(from->items[i].fd, F_DUPFD_CLOEXEC, 0);
        if (fd < 0)
            return fail_errno(error, "cannot open a layer");
        layers_push(to, &from->items[i].digest, &fd);
    }
    to->base_count = from->base_count;
    return true;
}

static void cursor_clear(struct tree_cursor *cursor)
{
    tree_free_pointer(&cursor->tree);
    *cursor = (struct tree_cursor){0};
}

void layers_clear(struct layers *layers)
{
    for (size_t i = 0; i < layers->count; i++)
        close_fd(&layers->items[i].fd);
    free(layers->items);
    cursor_clear(&layers->upper);
    cursor_clear(&layers->lower);
    *layers = (struct layers){0};
}

struct digest layers_digest(const struct layers *layers, size_t depth)
{
    auto_hasher struct hasher *hasher = hasher_new();
    for (size_t i = 0; i < depth; i++)
        hasher_add(hasher, &layers->items[i].digest, DIGEST_SIZE);
    return hasher_finish(hasher);
}

static bool cursor_move(const struct layers *layers, struct tree_cursor *cursor, size_t depth,
                        struct tree **tree, struct error *error)
{
    if (cursor->depth > depth)
        cursor_clear(cursor);
    if (!cursor->tree)
        cursor->tree = tree_new();
    for (; cursor->depth < depth; cursor->depth++) {
        if (!tree_add_layer(cursor->tree, layers->items[cursor->depth].fd, error)) {
            cursor_clear(cursor);
            return false;
        }
    }
    *tree = cursor->tree;
    return true;
}

bool layers_tree(struct layers *layers, struct tree **tree, struct error *error)
{
    return cursor_move(layers, &layers->upper, layers->count, tree, error);
}

bool layers_tree_pair(struct layers *layers, size_t lower_depth, size_t upper_depth,
                      struct tree **lower, struct tree **upper, struct error *error)
{
    return cursor_move(layers, &layers->lower, lower_depth, lower, error) &&
           cursor_move(layers, &layers->upper, upper_depth, upper, error);
}
