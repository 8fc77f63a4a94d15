#include "common/confine/landlock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"

#define TCP_VERSION 4
#define TCP_BIND_AND_CONNECT 3
#define SCOPES_VERSION 6
#define SCOPE_SOCKETS_AND_SIGNALS 3

int landlock_version(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    return version < 0 ? 0 : (int)version;
}

static uint64_t known_access(int version)
{
    /* How many kinds of access to files each version knows. */
    static const int kinds[] = {0, 13, 14, 15, 15, 16};
    return (UINT64_C(1) << kinds[smaller((uint64_t)version, COUNT_OF(kinds) - 1)]) - 1;
}

int landlock_begin(struct landlock_plan plan)
{
    int version = landlock_version();
    const uint64_t handled[] = {
        plan.files & known_access(version),
        plan.tcp && version >= TCP_VERSION ? TCP_BIND_AND_CONNECT : 0,
        plan.outsiders && version >= SCOPES_VERSION ? SCOPE_SOCKETS_AND_SIGNALS : 0,
    };
    return (int)syscall(SYS_landlock_create_ruleset, handled, sizeof handled, 0);
}

bool landlock_allow(int rules, const char *path, uint64_t access)
{
    auto_close int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    if (!S_ISDIR(status.st_mode))
        access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    struct landlock_path_beneath_attr rule = {access & known_access(landlock_version()), fd};
    return syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool landlock_enforce(int rules)
{
    return syscall(SYS_landlock_restrict_self, rules, 0) == 0;
}
