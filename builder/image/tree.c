/* Reading a tree. */
#include "builder/image/tree.h"

#include "builder/image/nodes.h"

bool tree_find(struct tree *tree, const char *path, bool follow, struct entry *entry)
{
    const struct node *node = node_of_path(tree, path, follow);
    if (!node)
        return false;
    node_to_entry(tree, node, entry);
    node_path(node, tree->found_path);
    entry->path = tree->found_path;
    return true;
}

bool tree_read_file(struct tree *tree, const char *path, size_t limit, struct buffer *contents,
                    struct error *error)
{
    struct entry entry;
    if (!tree_find(tree, path, true, &entry)) {
        errno = ENOENT;
        return fail_errno(error, "cannot read %s of the image", show_path(path).text);
    }
    if (!S_ISREG(entry.mode))
        return fail(error, "%s of the image is not a regular file", show_path(path).text);
    return entry_read(&entry, limit, contents, error);
}

bool tree_list(struct tree *tree, const char *path, struct list *names)
{
    const struct node *node = node_of_path(tree, path, true);
    if (!node || !S_ISDIR(node->file->mode))
        return false;
    size_t count = 0;
    auto_free struct node **children = folder_children(node->file, &count);
    for (size_t i = 0; i < count; i++)
        list_add(names, children[i]->name);
    return true;
}

struct walk {
    struct tree *tree;
    entry_visitor *visit;
    void *context;
    struct entry entry;
    char path[ENTRY_PATH_MAX + 1];
    char first_path[ENTRY_PATH_MAX + 1];
};

static bool walk_node(struct walk *walk, struct node *node, struct error *error)
{
    struct file *file = node->file;
    node_to_entry(walk->tree, node, &walk->entry);
    node_path(node, walk->path);
    walk->entry.path = walk->path;
    if (file->walk == walk->tree->walk) {
        node_path(file->first_name, walk->first_path);
        walk->entry.hard_link = walk->first_path;
    } else {
        file->walk = walk->tree->walk;
        file->first_name = node;
    }
    if (!walk->visit(walk->context, &walk->entry, error))
        return false;

    size_t count = 0;
    auto_free struct node **children = S_ISDIR(file->mode) ? folder_children(file, &count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!walk_node(walk, children[i], error))
            return false;
    }
    return true;
}

bool tree_walk(struct tree *tree, const char *path, entry_visitor *visit, void *context,
               struct error *error)
{
    struct node *node = node_of_path(tree, path, false);
    if (!node) {
        errno = ENOENT;
        return fail_errno(error, "cannot read %s of the image", show_path(path).text);
    }
    tree->walk++;
    struct walk walk = {.tree = tree, .visit = visit, .context = context};
    return walk_node(&walk, node, error);
}
