/* A bundle as one file: a tar archive of an OCI image layout. */
#pragma once

#include "bundle/bundle.h"

/*
 * Reads a saved file into the store and opens the bundle, without naming it. Only what the store
 * lacks is read. The signatures are checked first, as trust_check() would, and untrusted snapshots
 * are left out of `bundle`. `name` may be NULL; it takes the name that the file suggests, or NULL.
 */
bool archive_load(struct store *store, const char *path, const struct list *key_files,
                  struct bundle *bundle, char **name, struct error *error);

/* Writes the archive to a file or a pipe. `name` may be NULL. */
bool archive_save(struct store *store, const struct bundle *bundle, const char *name, int fd,
                  struct error *error);
