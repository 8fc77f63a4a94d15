#include "common/process/spawn.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"

static void set_default(struct list *env, const char *name, const char *value)
{
    if (value && !pairs_get(env, name))
        pairs_set(env, name, value);
}

/* Searches PATH as a shell does, and leaves in errno the most telling of the failures. */
static void exec_on_path(const struct list *argv, const struct list *env)
{
    const char *name = argv->items[0];
    if (strchr(name, '/') || name[0] == '\0') {
        execve(name, argv->items, env->items);
        return;
    }
    auto_free char *folders = text_copy(pairs_get(env, "PATH"));
    int reason = ENOENT;
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        auto_free char *path = text_format("%s/%s", *folder ? folder : ".", name);
        /* A failed execve() costs an address space, which is slow under emulation. */
        if (access(path, F_OK) < 0)
            continue;
        execve(path, argv->items, env->items);
        reason = errno;
        if (reason != EACCES)
            break;
    }
    errno = reason;
}

static int compare_groups(const void *first, const void *second)
{
    return (*(const gid_t *)first > *(const gid_t *)second) -
           (*(const gid_t *)first < *(const gid_t *)second);
}

/* Linux sorts them and gVisor does not, and what `id` prints can end up in an image. */
static bool set_groups(const struct account *account)
{
    auto_free gid_t *groups = allocate_array(account->group_count, sizeof *groups);
    for (size_t i = 0; i < account->group_count; i++)
        groups[i] = account->groups[i];
    qsort(groups, account->group_count, sizeof *groups, compare_groups);
    return syscall(SYS_setgroups, account->group_count, groups) == 0;
}

/* After a bare clone3(), the C library's calls could wait for a thread of the parent's. */
static bool enter(const struct spawn *spawn, struct error *error)
{
    const struct account *account = spawn->account;
    if (!set_groups(account) ||
        syscall(SYS_setresgid, account->gid, account->gid, account->gid) < 0 ||
        syscall(SYS_setresuid, account->uid, account->uid, account->uid) < 0)
        return fail_errno(error, "cannot become user %u:%u", account->uid, account->gid);
    const char *workdir = spawn->workdir && *spawn->workdir ? spawn->workdir : "/";
    return chdir(workdir) == 0 || fail_errno(error, "cannot enter the folder %s", workdir);
}

int spawn_exec(const struct spawn *spawn, struct error *error)
{
    if (!enter(spawn, error))
        return EXIT_HARDTACK_FAILED;
    umask(022);

    auto_list struct list env = {0};
    list_extend(&env, spawn->env);
    set_default(&env, "PATH", DEFAULT_PATH);
    set_default(&env, "HOME", spawn->account->home);
    set_default(&env, "USER", spawn->account->name);
    set_default(&env, "LOGNAME", spawn->account->name);

    exec_on_path(spawn->argv, &env);
    if (errno == ENOENT) {
        error_set(error, ERROR_NOT_FOUND, "%s: command not found", spawn->argv->items[0]);
        return EXIT_NOT_FOUND;
    }
    error_set_errno(error, "cannot run %s", spawn->argv->items[0]);
    return EXIT_NOT_EXECUTABLE;
}
