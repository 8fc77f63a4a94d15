/* Files that every command finds, so that it runs unattended. They stay out of its layer. */
#pragma once

#include "builder/image/tree.h"

/* Visits a read-write file of root's with these contents. */
bool fixture_visit(const char *path, uint32_t mode, const char *contents, int64_t mtime,
                   entry_visitor *visit, void *context, struct error *error);

/* If the image has dpkg and no policy of its own: one that lets no package start a daemon. */
bool fixtures_visit_policy(struct tree *tree, int64_t mtime, entry_visitor *visit, void *context,
                           struct error *error);
