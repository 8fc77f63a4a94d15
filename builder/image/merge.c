/* Laying a layer over a tree, by the rules of the OCI image format. */
#include "builder/image/tree.h"

#include <fcntl.h>
#include <string.h>

#include "builder/image/layer.h"
#include "builder/image/nodes.h"
#include "common/base/units.h"

/* Layers count from 1, so that 0 is below them all. */
static uint32_t this_layer(const struct tree *tree)
{
    return (uint32_t)tree->layer_count;
}

static void empty_lower(const struct tree *tree, struct file *folder);

/* A whiteout hides only lower layers, wherever it comes in its own. */
static void remove_lower(const struct tree *tree, struct node *node)
{
    if (node->layer != this_layer(tree))
        node->file = NULL;
    else if (node->file && S_ISDIR(node->file->mode))
        empty_lower(tree, node->file);
}

static void empty_lower(const struct tree *tree, struct file *folder)
{
    if (folder->layer == this_layer(tree))
        return;
    folder->layer = this_layer(tree);
    for (struct node *node = folder->children; node; node = node->next_in_folder)
        remove_lower(tree, node);
}

static bool add_name(struct tree *tree, struct file *folder, const struct path_cursor *cursor,
                     struct node **node, struct error *error)
{
    if (cursor->length > ENTRY_NAME_MAX)
        return fail(error, "one of its names is longer than %d bytes", ENTRY_NAME_MAX);
    if (folder->path_length + 1 + cursor->length > ENTRY_PATH_MAX)
        return fail(error, "its path is longer than %d bytes", ENTRY_PATH_MAX);
    if (tree->memory_used > TREE_MEMORY_MAX) {
        error_set(error, ERROR_FAILURE, "the image has too many files: listing them takes over %s",
                  show_size(TREE_MEMORY_MAX).text);
        return fail_hint(error, "keep it below about four million files");
    }
    *node = node_add(tree, folder, cursor->name, cursor->length);
    return true;
}

/* Finds or makes the node for a path, with its parents. Its last name is not followed. */
static bool make_way(struct tree *tree, const char *path, struct node **place, struct error *error)
{
    struct path_cursor cursor = cursor_of(path);
    *place = tree->root;
    while (cursor_next(&cursor, place)) {
        struct node *node = NULL;
        if (!add_name(tree, (*place)->file, &cursor, &node, error))
            return false;
        if (cursor_at_end(&cursor)) {
            *place = node;
            break;
        }
        if (node->file && S_ISLNK(node->file->mode)) {
            if (!cursor_follow(&cursor, tree, node->file, place))
                return fail(error, "the symbolic links on its way form a loop");
            continue;
        }
        if (node->file && !S_ISDIR(node->file->mode) && node->layer == this_layer(tree))
            return fail(error, "%s is not a folder", show_path(node->name).text);
        if (!node->file || !S_ISDIR(node->file->mode))
            node_make_folder(tree, node, 0755);
        *place = node;
    }
    for (struct node *node = *place; node->folder; node = node->folder->node)
        node->layer = this_layer(tree);
    return true;
}

static const struct file_extras *keep_extras(struct tree *tree, const struct entry *entry)
{
    if (entry->xattr_count == 0 && !entry->data.ranges)
        return NULL;
    struct file_extras *extras = tree_allocate(tree, sizeof *extras);
    struct xattr *xattrs = tree_allocate(tree, entry->xattr_count * sizeof *xattrs);
    for (size_t i = 0; i < entry->xattr_count; i++) {
        const struct xattr *xattr = &entry->xattrs[i];
        xattrs[i].name = tree_keep(tree, xattr->name, strlen(xattr->name));
        xattrs[i].value = tree_keep(tree, xattr->value, xattr->size);
        xattrs[i].size = xattr->size;
    }
    extras->xattrs = xattrs;
    extras->xattr_count = entry->xattr_count;
    extras->range_count = entry->data.range_count;
    if (entry->data.ranges)
        extras->ranges =
            tree_keep(tree, entry->data.ranges, extras->range_count * sizeof *extras->ranges);
    return extras;
}

static void set_file(struct tree *tree, struct node *node, const struct entry *entry)
{
    if (!S_ISDIR(entry->mode))
        node->file = tree_allocate(tree, sizeof *node->file);
    else if (!node->file || !S_ISDIR(node->file->mode))
        node_make_folder(tree, node, 0);

    struct file *file = node->file;
    file->mode = (uint16_t)entry->mode;
    file->uid = entry->uid;
    file->gid = entry->gid;
    file->mtime = entry->mtime;
    file->mtime_ns = entry->mtime_ns;
    file->extras = keep_extras(tree, entry);
    if (S_ISREG(entry->mode)) {
        file->layer = this_layer(tree);
        file->size = entry->size;
        file->offset = entry->data.offset;
    } else if (S_ISLNK(entry->mode)) {
        file->target = tree_keep(tree, entry->target, strlen(entry->target));
    } else if (!S_ISDIR(entry->mode)) {
        file->device_major = entry->device_major;
        file->device_minor = entry->device_minor;
    }
}

static bool add_entry(struct tree *tree, const struct entry *entry, struct error *error)
{
    /* A hard link is bound to the file now, so what later happens to that name does not matter. */
    struct file *linked = NULL;
    if (entry->hard_link) {
        const struct node *target = node_of_path(tree, entry->hard_link, false);
        if (!target || S_ISDIR(target->file->mode))
            return fail(error, "it is a hard link to %s, which %s",
                        show_path(entry->hard_link).text, target ? "is a folder" : "is missing");
        linked = target->file;
    }

    struct node *node = NULL;
    if (!make_way(tree, entry->path, &node, error))
        return false;
    if (node == tree->root && !S_ISDIR(entry->mode))
        return fail(error, "the root must be a folder");
    if (tree->memory_used > TREE_MEMORY_MAX)
        return fail(error, "the image's metadata takes over %s", show_size(TREE_MEMORY_MAX).text);
    if (linked)
        node->file = linked;
    else
        set_file(tree, node, entry);
    return true;
}

static bool apply_change(void *context, enum change change, const struct entry *entry,
                         struct error *error)
{
    struct tree *tree = context;
    if (change == CHANGE_ADD)
        return add_entry(tree, entry, error) ||
               fail_context(error, "cannot add %s", show_path(entry->path).text);

    struct node *node = node_of_path(tree, entry->path, false);
    if (node && change == CHANGE_REMOVE)
        remove_lower(tree, node);
    else if (node && S_ISDIR(node->file->mode))
        empty_lower(tree, node->file);
    return true;
}

bool tree_add_layer(struct tree *tree, int layer, struct error *error)
{
    int kept = fcntl(layer, F_DUPFD_CLOEXEC, 0);
    if (kept < 0)
        return fail_errno(error, "cannot keep the layer open");
    *ARRAY_APPEND(tree->layers, tree->layer_count) = kept;
    return layer_read(kept, apply_change, tree, error);
}
