/* Files that every command finds, so that it runs unattended. They stay out of its layer. */
#pragma once

#include "builder/steps/executor.h"

/* Visits a regular file of root's with these contents. */
bool fixture_visit(const char *path, uint32_t mode, const char *contents, int64_t mtime,
                   entry_visitor *visit, void *context, struct error *error);

/* Where a file of /etc is, such as "hosts". A link at that name is not followed. */
char *fixture_path_in_etc(struct tree *tree, const char *name);

/* Visits /etc/resolv.conf, and those of /etc/hosts, policy-rc.d and so on that the image lacks. */
bool fixtures_visit(const struct execution *execution, struct tree *tree, entry_visitor *visit,
                    void *context, struct error *error);
