#include "builder/steps/fixtures.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "network/network.h"

/*
 * Each ends up a regular file. A guest's agent would make one that is missing, and the host's own
 * is mounted over two of them for --network host, which must not meet a link.
 */
static const struct file_of_etc {
    const char *name;
    const char *contents;
    bool always;
} FILES_OF_ETC[] = {
    {"hostname", "localhost\n"},
    {"hosts", "127.0.0.1\tlocalhost\n::1\tlocalhost\n"},
    {"machine-id", ""},
    {"resolv.conf", "nameserver " GUEST_RESOLVER "\n", .always = true},
};

/* This status forbids every package to start its daemon. */
#define POLICY "#!/bin/sh\nexit 101\n"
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

char *fixture_path_in_etc(struct tree *tree, const char *name)
{
    auto_free char *folder = tree_resolve(tree, "/etc");
    return text_format("%s/%s", folder && folder[1] ? folder : "/etc", name);
}

bool fixtures_visit(const struct execution *execution, struct tree *tree, entry_visitor *visit,
                    void *context, struct error *error)
{
    int64_t mtime = execution->time;
    struct entry entry;
    for (size_t i = 0; i < COUNT_OF(FILES_OF_ETC); i++) {
        const struct file_of_etc *file = &FILES_OF_ETC[i];
        auto_free char *path = fixture_path_in_etc(tree, file->name);
        bool has_own =
            tree_find(tree, path, false, &entry) && S_ISREG(entry.mode) && entry.size > 0;
        if ((file->always || !has_own) &&
            !fixture_visit(path, 0644, file->contents, mtime, visit, context, error))
            return false;
    }
    auto_free char *policy = tree_resolve(tree, POLICY_PATH);
    return !policy || !tree_find(tree, "/var/lib/dpkg", true, &entry) ||
           tree_find(tree, POLICY_PATH, false, &entry) ||
           fixture_visit(policy, 0755, POLICY, mtime, visit, context, error);
}
