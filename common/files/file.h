/* Files and folders by path. `at` is a folder's descriptor or AT_FDCWD, as for openat(). */
#pragma once

#include <fcntl.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"

/* Adds the file's bytes to `contents`. A missing file leaves ENOENT in `error->code`. */
bool file_read(int at, const char *path, size_t limit, struct buffer *contents,
               struct error *error);

/* Replaces the file so that a crash at any moment leaves the old bytes or the new. */
bool file_replace(int at, const char *path, const void *data, size_t size, mode_t mode,
                  struct error *error);

/* Writes to a file that exists, such as one under /proc. Sets errno. */
bool file_write_setting(int at, const char *path, const char *text);

/* A symbolic link's target, or NULL with errno set. */
char *link_read(int at, const char *path);

/* Makes the folder and its missing parents. */
bool folder_make(int at, const char *path, mode_t mode, struct error *error);
/* Adds the folder's names, without . and .., in byte order. */
bool folder_list(int at, const char *path, struct list *names, struct error *error);
/* Makes the folder's entries durable. */
bool folder_sync(int at, const char *path, struct error *error);

/* Removes a file or a whole folder, following no link. It need not exist. */
bool tree_remove(int at, const char *path, struct error *error);

/* The path without its last name: "." if there is none. */
char *path_parent(const char *path) __attribute__((returns_nonnull));
/* In place. The root keeps its own. */
void path_drop_end_slashes(char *path);
/* The last name of a path that does not end in a slash. */
const char *path_name(const char *path);
/* What follows the ~ of "~" or "~/...", or NULL for any other path. */
const char *path_after_home(const char *path);
