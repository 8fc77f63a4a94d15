/* What it takes to turn one tree into another. */
#pragma once

#include "builder/image/layer.h"
#include "builder/image/tree.h"

/*
 * Gives CHANGE_REMOVE for the topmost of what is gone, and then CHANGE_ADD for each entry that is
 * new or differs, in the order of tree_walk(). A folder that is the same is not given, whatever
 * changed inside it.
 */
bool trees_difference(struct tree *before, struct tree *after, change_visitor *visit, void *context,
                      struct error *error);

/* Whether two regular files hold the same bytes. */
bool contents_compare(const struct entry *first, const struct entry *second, bool *same,
                      struct error *error);

/* Looks a path up without following any link, in it or at its end. */
bool tree_find_exactly(struct tree *tree, const char *path, struct entry *entry);
