#include "mounts/server/jail.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/confine/mounts.h"
#include "common/confine/start.h"
#include "common/files/file.h"
#include "mounts/mount.h"
#include "mounts/server/protected.h"

/* Any folder that every host has: the new root is put together on top of it. */
#define STAGE "/proc"
#define PRIVILEGES (S_ISUID | S_ISGID)

/* clang-format off */
/* None of these can make a device or a setuid file. */
static const struct call calls[] = {
    CALL(read), CALL(write), CALL(sendmsg), CALL(recvmsg), CALL(poll), CALL(close), CALL(brk),
    CALL(munmap), CALL(mremap), CALL(madvise), CALL(futex), CALL(rt_sigprocmask),
    CALL(restart_syscall), CALL(exit_group), CALL(mmap, ARG_LACKS(2, PROT_EXEC)),
    CALL(mprotect, ARG_LACKS(2, PROT_EXEC)), CALL(clone, ARG_HAS(0, CLONE_THREAD)), CALL(rseq),
    CALL(set_robust_list), CALL(rt_sigaction), CALL(sigaltstack), CALL(gettid), CALL(getpid),
    CALL(sched_getaffinity), CALL(sched_yield), CALL(memfd_create), CALL(lseek), CALL(time),
    CALL(socketpair, INT_IS(1, SOCK_SEQPACKET)),
    CALL(capset), CALL(prctl, INT_IS(0, PR_CAPBSET_DROP)), CALL(prctl, INT_IS(0, PR_SET_PDEATHSIG)),
    CALL(getppid), CALL(statx), CALL(fstat), CALL(newfstatat), CALL(fstatfs), CALL(getdents64), CALL(readlinkat),
    CALL(pread64), CALL(pwrite64), CALL(pwritev2), CALL(ftruncate), CALL(fallocate), CALL(fsync),
    CALL(utimensat), CALL(mkdirat), CALL(symlinkat), CALL(linkat), CALL(unlinkat), CALL(renameat),
    CALL(fgetxattr), CALL(lgetxattr), CALL(fsetxattr), CALL(lsetxattr),
    CALL(fcntl, INT_IS(1, F_GETFL)), CALL(fcntl, INT_IS(1, F_DUPFD_CLOEXEC)),
    CALL(renameat2, ARG_LACKS(4, RENAME_WHITEOUT)), CALL(openat, ARG_LACKS(3, PRIVILEGES)),
    CALL(fchmod, ARG_LACKS(1, PRIVILEGES)), CALL(fchmodat, ARG_LACKS(2, PRIVILEGES)),
    CALL(mknodat, ARG_MASKED(2, S_IFMT | PRIVILEGES, S_IFREG)),
    CALL(mknodat, ARG_MASKED(2, S_IFMT | PRIVILEGES, S_IFIFO)),
    CALL(mknodat, ARG_MASKED(2, S_IFMT | PRIVILEGES, S_IFSOCK)),
};
/* clang-format on */

/* Root needs no user namespace, unless it is a container's root. */
static bool enter_namespace(struct error *error)
{
    auto_free char *user = text_format("%u %u 1", geteuid(), geteuid());
    auto_free char *group = text_format("%u %u 1", getegid(), getegid());
    if (((geteuid() == 0 && unshare(CLONE_NEWNS) == 0) ||
         (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
          file_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
          file_write_setting(AT_FDCWD, "/proc/self/uid_map", user) &&
          file_write_setting(AT_FDCWD, "/proc/self/gid_map", group))) &&
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        return true;
    return fail_errno(error, "cannot make a namespace for its mounts; " JAIL_NAMESPACES_HINT);
}

static const char *path_below(const char *path, const char *folder)
{
    return text_equal(folder, "/") ? path : text_after(path, folder);
}

/* A guest that could write to the store could give itself any other folder. */
static bool hide_store(const char *store, const char *source, const char *name)
{
    const char *rest = path_below(store, source);
    if (!rest || *rest != '/')
        return true;
    auto_free char *path = text_format("%s%s", name, rest);
    protected_add(path);
    return mount("store", path, "tmpfs", MS_RDONLY, "mode=755") == 0;
}

static bool show(const char *store, const char *text, size_t number, struct error *error)
{
    auto_host_mount struct host_mount mount = host_mount_of(text);
    auto_free char *name = text_format("%zu", number);
    auto_close int source = -1;
    struct stat status;
    if (!host_mount_open(NULL, &mount, &source, error))
        return false;
    struct mount_attr flags = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
                                           (mount.is_read_only ? MOUNT_ATTR_RDONLY : 0)};
    auto_close int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    return (tree >= 0 && fstat(source, &status) == 0 &&
            mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &flags, sizeof flags) == 0 &&
            (S_ISDIR(status.st_mode) ? mkdir(name, 0755) : mknod(name, S_IFREG | 0644, 0)) == 0 &&
            move_mount(tree, "", AT_FDCWD, name, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
            hide_store(store, mount.source, name)) ||
           fail_errno(error, "cannot mount %s", mount.source);
}

/* Root in the guest can unmount a read-only part of a mount, or go round it. */
static bool protect_parts(char **mounts, size_t number, struct error *error)
{
    auto_host_mount struct host_mount whole = host_mount_of(mounts[number]);
    for (size_t i = 0; mounts[i]; i++) {
        auto_host_mount struct host_mount part = host_mount_of(mounts[i]);
        const char *rest = text_after(part.target, whole.target);
        if (!part.is_read_only || !rest || *rest != '/' ||
            !text_equal(rest, path_below(part.source, whole.source)))
            continue;
        auto_free char *name = text_format("%zu", i);
        auto_free char *place = text_format("%zu%s", number, rest);
        protected_add(place);
        if (mount(name, place, NULL, MS_BIND | MS_REC, NULL) < 0)
            return fail_errno(error, "cannot make %s read-only", part.source);
    }
    return true;
}

bool mounts_enter_jail(const char *store, char **mounts, const char *memory, pid_t parent,
                       struct error *error)
{
    const struct confinement confinement = {
        .limits = {[RLIMIT_CORE] = AT_MOST(0)},
        /* The guest's kernel checks modes. For an ordinary user these reach only its own files. */
        .capabilities = 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER,
        .parent = parent,
        .calls = {ALLOW(calls)},
        .other_calls = SCMP_ACT_ERRNO(ENOSYS),
    };
    auto_free char *options = text_format("mode=700,size=%s", memory);
    if (!enter_namespace(error))
        return false;
    /* So that a mount of / does not bring this root with it. */
    if (mount("mounts", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, options) < 0 || chdir(STAGE) < 0 ||
        mount(NULL, STAGE, NULL, MS_UNBINDABLE, NULL) < 0)
        return fail_errno(error, "cannot make a root for its mounts");
    for (size_t i = 0; mounts[i]; i++) {
        if (!show(store, mounts[i], i, error))
            return false;
    }
    for (size_t i = 0; mounts[i]; i++) {
        if (!protect_parts(mounts, i, error))
            return false;
    }
    umask(0);
    return (root_enter_here() || fail_errno(error, "cannot enter the root of its mounts")) &&
           confine_self(&confinement, error);
}
