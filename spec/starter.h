/* The template that `init` writes. */
#pragma once

#include <stdbool.h>

struct starter {
    char *template;
    const char *ignored; /* for .hardtackignore, or NULL if nothing is copied */
};

/*
 * Suits the template to what the folder holds: a Dockerfile, a package.json or a requirements.txt.
 * `image` is the base, or NULL for Debian. `folder` is absolute.
 */
struct starter starter_for(const char *folder, const char *image);
