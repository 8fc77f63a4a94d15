/* Layers and disks for tests. Every function asserts that it worked. */
#pragma once

#include "builder/image/ext4.h"
#include "builder/image/layer.h"
#include "common/base/digest.h"

/* An empty file in memory, which child processes inherit. */
int new_file(void);
int file_of(const void *bytes, size_t size);
struct digest digest_of_data(int fd);

/*
 * A layer from words, each a path and then what it is:
 *     d/ a folder    f=text a file    l->target a symbolic link    h=>target a hard link
 *     -p a whiteout    !d an opaque mark
 */
int layer_of(const char *words);
int layer_of_entries(const struct entry *entries, size_t count);

/* Merges layers of words, with | between them. */
bool try_merge(struct tree *tree, const char *layers, struct error *error);
struct tree *tree_of(const char *layers);
/* These two close the layer. */
struct tree *tree_of_layer(int layer);
void add_layer(struct tree *tree, int layer);
/* A tree in the same words. */
char *words_of(struct tree *tree);

/* Writes a disk, and has e2fsck judge it. */
int checked_disk(struct tree *tree, uint64_t free_space);
struct tree *tree_of_disk(int disk);

/* Runs a shell script in a new folder, with the file's path as $1, and gives its output. */
char *shell_on(int fd, const char *script);
void assert_debugfs_says(int disk, const char *request, const char *expected);

/* A small generator with a seed, so that a failure can be repeated. */
uint64_t random_below(uint64_t *state, uint64_t bound);
