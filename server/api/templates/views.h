/* Templates and builds as the API shows them. The Python SDK needs every required field. */
#pragma once

#include "server/templates/catalog.h"

/* These two begin every other view. `count` is that of its builds. */
json_t *view_template(const char *name, uint64_t created_ms, uint64_t updated_ms, size_t count);
json_t *view_build(struct store *store, const struct build_record *record);
/* The same for whatever made the entry, which may be the command line. */
json_t *view_build_of(struct store *store, const struct catalog_entry *entry);

/* Adds the build's members to the template, as a list has them. It takes over both. */
json_t *view_template_with(json_t *template, json_t *build);
