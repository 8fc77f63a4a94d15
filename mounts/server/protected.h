/*
 * The read-only parts of writable mounts, and the store. The jail has a mount on each, but that
 * moves with a folder above it, and goes if the host replaces the part. So their paths are kept
 * too.
 */
#pragma once

#include <stdbool.h>

/* `path` is from the jail's root, and starts with a mount's number. */
void protected_add(const char *path);
/* These take a node's path, or NULL, and set errno. */
bool may_change(const char *path);
bool may_move(const char *path);
