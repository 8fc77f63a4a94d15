/* The template that `init` writes. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

/*
 * Suits the template to what the folder holds: a Dockerfile, a package.json or a requirements.txt.
 * `image` is the base, or NULL for Debian. No file is replaced, and `written` takes the new ones.
 */
bool starter_write(const char *folder, const char *image, struct list *written,
                   struct error *error);
