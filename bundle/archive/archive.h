/* A bundle as one file: a tar archive of an OCI image layout. */
#pragma once

#include "bundle/store/bundle.h"

/*
 * Reads a saved file into the store and opens the bundle, without naming it. If the store has it
 * already, only the file's first blocks are read. The signatures are checked first, as
 * trust_check() would, and untrusted snapshots are left out of `bundle`. `name` may be NULL; it
 * takes the name that the file suggests, or NULL.
 */
bool archive_load(struct store *store, const char *path, const struct list *key_files,
                  struct bundle *bundle, char **name, struct error *error);

/*
 * The same for `load`. It reads and checks every blob, whatever the store has. `*name` is the name
 * that is to be given, or NULL to take the file's, and that name's trust policy applies too.
 */
bool archive_import(struct store *store, const char *path, const struct list *key_files,
                    struct bundle *bundle, char **name, struct error *error);

/* Writes the archive to a file or a pipe. `name` may be NULL. */
bool archive_save(struct store *store, const struct bundle *bundle, const char *name, int fd,
                  struct error *error);
