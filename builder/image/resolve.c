/* Paths, resolved as the kernel would with the tree as its root. */
#include "builder/image/nodes.h"
#include "common/base/text.h"

#include <string.h>

bool cursor_at_end(struct path_cursor *cursor)
{
    for (;; cursor->depth--) {
        const char **rest = &cursor->rests[cursor->depth];
        while (**rest == '/')
            ++*rest;
        if (**rest || cursor->depth == 0)
            return !**rest;
    }
}

static bool take_name(struct path_cursor *cursor)
{
    if (cursor_at_end(cursor))
        return false;
    cursor->name = cursor->rests[cursor->depth];
    cursor->rests[cursor->depth] = strchrnul(cursor->name, '/');
    cursor->length = (size_t)(cursor->rests[cursor->depth] - cursor->name);
    return true;
}

static bool is_dots(const struct path_cursor *cursor, size_t count)
{
    return cursor->length == count && memcmp(cursor->name, "..", count) == 0;
}

bool cursor_next(struct path_cursor *cursor, struct node **place)
{
    while (take_name(cursor)) {
        if (is_dots(cursor, 2))
            *place = (*place)->folder ? (*place)->folder->node : *place;
        else if (!is_dots(cursor, 1))
            return true;
    }
    return false;
}

bool cursor_follow(struct path_cursor *cursor, const struct tree *tree, const struct file *link,
                   struct node **place)
{
    if (++cursor->links_followed > LINKS_FOLLOWED_MAX)
        return false;
    cursor->rests[++cursor->depth] = link->target;
    if (link->target[0] == '/')
        *place = tree->root;
    return true;
}

struct node *node_of_path(const struct tree *tree, const char *path, bool follow)
{
    struct path_cursor cursor = cursor_of(path);
    struct node *place = tree->root;
    while (cursor_next(&cursor, &place)) {
        struct node *node = node_child(tree, place->file, cursor.name, cursor.length);
        if (!node)
            return NULL;
        bool is_last = cursor_at_end(&cursor);
        if (S_ISLNK(node->file->mode) && (follow || !is_last)) {
            if (!cursor_follow(&cursor, tree, node->file, &place))
                return NULL;
        } else if (is_last || S_ISDIR(node->file->mode)) {
            place = node;
        } else {
            return NULL;
        }
    }
    return place;
}

/* Takes names that the tree does not hold, until ".." leads back into it or the path ends. */
static void pass_missing(struct path_cursor *cursor, struct buffer *missing)
{
    do {
        if (is_dots(cursor, 2)) {
            char *slash = strrchr(buffer_text(missing), '/');
            *slash = '\0';
            missing->size = (size_t)(slash - missing->data);
        } else if (!is_dots(cursor, 1)) {
            buffer_add_format(missing, "/%.*s", (int)cursor->length, cursor->name);
        }
    } while (missing->size > 0 && take_name(cursor));
}

char *tree_resolve(struct tree *tree, const char *path)
{
    struct path_cursor cursor = cursor_of(path);
    struct node *place = tree->root;
    auto_buffer struct buffer missing = {0};
    while (cursor_next(&cursor, &place)) {
        struct node *node = node_child(tree, place->file, cursor.name, cursor.length);
        if (node && S_ISDIR(node->file->mode))
            place = node;
        else if (!node || !S_ISLNK(node->file->mode))
            pass_missing(&cursor, &missing);
        else if (!cursor_follow(&cursor, tree, node->file, &place))
            return NULL;
    }

    char known[ENTRY_PATH_MAX + 1] = "";
    if (place->folder || missing.size == 0)
        node_path(place, known);
    return text_format("%s%s", known, buffer_text(&missing));
}
