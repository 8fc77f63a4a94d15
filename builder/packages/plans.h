/* What apk, pip and npm say that they would install. It comes from the image, so is not trusted. */
#pragma once

#include "common/files/json.h"

/* Adds NAME=VERSION for each package that `apk add --simulate` would install or change. */
void apk_plan_parse(const char *output, struct list *planned);
/* Adds to `world` the lines of an earlier one that name other packages, and sorts it. */
void apk_world_merge(const char *before, struct list *world);

/*
 * These give [{"name", "version", "url", and where they apply "sha256", "direct", "commit"}], from
 * pip's installation report, and for an older pip from the names of the files that it downloaded.
 */
bool pip_plan_from_report(json_t *report, json_t **plan, struct error *error);
json_t *pip_plan_from_names(const struct list *names);

/* Gives the "packages" of a package-lock.json, with no address of a registry or other clutter. */
bool npm_plan_from_lock(json_t *package_lock, json_t **plan, struct error *error);
/* Where npm's cache holds the content with this integrity, relative to it; or NULL. */
char *npm_cache_path(const char *integrity);
/* The package that a place such as node_modules/a/node_modules/@b/c holds, or NULL. */
const char *npm_name_of_place(const char *place);
