/* The files of a built bundle. */
#pragma once

#include "builder/image/tree.h"
#include "bundle/store/bundle.h"

/* Lays the bundle's disk over the tree. Without `with_data`, every file reads as zeros. */
bool tree_add_bundle(struct tree *tree, struct store *store, const struct bundle *bundle,
                     bool with_data, struct error *error);
