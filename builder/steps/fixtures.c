#include "builder/steps/fixtures.h"

#include <string.h>

#include "common/text.h"
#include "network/network.h"

#define RESOLVER "nameserver " GUEST_RESOLVER "\n"
#define HOSTS "127.0.0.1\tlocalhost\n::1\tlocalhost\n"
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
    int64_t mtime = (int64_t)execution->epoch;
    bool networked = !execution->command->no_network;
    auto_free char *resolver = fixture_path_in_etc(tree, "resolv.conf");
    auto_free char *hosts = fixture_path_in_etc(tree, "hosts");
    auto_free char *policy = tree_resolve(tree, POLICY_PATH);
    struct entry entry;
    /* The host's own is mounted there for --network host, which must not meet a link. */
    bool has_hosts = tree_find(tree, hosts, false, &entry) && entry.size > 0 && S_ISREG(entry.mode);
    bool needs_policy = policy && tree_find(tree, "/var/lib/dpkg", true, &entry) &&
                        !tree_find(tree, POLICY_PATH, false, &entry);
    return (!networked || fixture_visit(resolver, 0644, RESOLVER, mtime, visit, context, error)) &&
           (has_hosts || fixture_visit(hosts, 0644, HOSTS, mtime, visit, context, error)) &&
           (!needs_policy || fixture_visit(policy, 0755, POLICY, mtime, visit, context, error));
}
