/* What takes the space in an image, as JSON. docs/reference/images.md gives the shapes. */
#pragma once

#include "builder/image/tree.h"
#include "common/files/json.h"

/*
 * The number of paths, the bytes of all files, and as an outline the folders and files that hold a
 * large share of those. Holes do not count, and a file with many names counts once.
 */
bool tree_usage(struct tree *tree, json_t **usage, struct error *error);

/* The provenance's packages, largest first. It is not trusted, and may be NULL. */
json_t *packages_by_size(json_t *provenance);
