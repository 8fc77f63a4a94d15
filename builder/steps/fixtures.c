#include "builder/steps/fixtures.h"

#include <string.h>

#define POLICY_PATH "/usr/sbin/policy-rc.d"

bool fixture_visit(const char *path, uint32_t mode, const char *contents, int64_t mtime,
                   entry_visitor *visit, void *context, struct error *error)
{
    struct entry entry = {.path = path,
                          .mode = S_IFREG | mode,
                          .mtime = mtime,
                          .size = strlen(contents),
                          .data = {.place = DATA_IN_MEMORY, .bytes = contents}};
    return visit(context, &entry, error);
}

bool fixtures_visit_policy(struct tree *tree, int64_t mtime, entry_visitor *visit, void *context,
                           struct error *error)
{
    struct entry entry;
    auto_free char *path = tree_resolve(tree, POLICY_PATH);
    if (!path || !tree_find(tree, "/var/lib/dpkg", true, &entry) ||
        tree_find(tree, POLICY_PATH, false, &entry))
        return true;
    return fixture_visit(path, 0755, "#!/bin/sh\nexit 101\n", mtime, visit, context, error);
}
