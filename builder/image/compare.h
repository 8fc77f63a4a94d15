/* What differs between two images, as JSON. docs/reference/images.md gives the shapes. */
#pragma once

#include "builder/image/tree.h"
#include "common/files/json.h"

/*
 * Gives a row for each path that was added, removed or changed, in byte order. Times do not count,
 * nor whether two names are hard links.
 */
bool trees_compare(struct tree *before, struct tree *after, json_t **rows, struct error *error);

/* A row for each package whose versions differ. A provenance is not trusted, and may be NULL. */
json_t *packages_compare(json_t *before, json_t *after);

/* An array of an object's values, in the byte order of their keys. */
json_t *rows_in_order(json_t *table);
