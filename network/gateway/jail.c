#include "network/gateway/jail.h"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/confine/landlock.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/process/self.h"

#define NOBODY 65534
/* Twice the buffers of all connections. libslirp would hoard segments that come out of order. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY_MAX (4 * GIB)
#else
#define MEMORY_MAX (512 * MIB)
#endif

/* A system call, allowed if the bits `mask` of one argument equal `value`. */
struct allowed_call {
    int number;
    unsigned argument;
    uint64_t mask;
    uint64_t value;
};

#define CALL(name)                                                                                 \
    {                                                                                              \
        SCMP_SYS(name)                                                                             \
    }
#define CALL_WITH(name, argument, value)                                                           \
    {                                                                                              \
        SCMP_SYS(name), argument, UINT32_MAX, value                                                \
    }
#define CALL_WITHOUT(name, argument, bits)                                                         \
    {                                                                                              \
        SCMP_SYS(name), argument, bits, 0                                                          \
    }

/* clang-format off */
static const struct allowed_call common_calls[] = {
    CALL(read), CALL(write), CALL(poll), CALL(close), CALL(sendto), CALL(recvfrom), CALL(brk),
    CALL(munmap), CALL(mremap), CALL(madvise), CALL(futex), CALL(clock_gettime),
    CALL(gettimeofday), CALL(getrandom), CALL(getpid), CALL(gettid), CALL(sched_yield),
    CALL(sigaltstack), CALL(rt_sigprocmask), CALL(rt_sigreturn), CALL(restart_syscall), CALL(exit),
    CALL(exit_group), CALL_WITHOUT(mmap, 2, PROT_EXEC), CALL_WITHOUT(mprotect, 2, PROT_EXEC),
};

static const struct allowed_call socket_calls[] = {
    CALL_WITH(socket, 0, AF_INET), CALL(bind), CALL(connect), CALL(accept4), CALL(shutdown),
    CALL(getsockname), CALL(getpeername), CALL(getsockopt), CALL(setsockopt), CALL(recvmsg),
    CALL(readv), CALL(writev), CALL(fcntl), CALL_WITH(ioctl, 1, FIONREAD),
};

/* The C library loads NSS modules, and some of those ask a local daemon. */
static const struct allowed_call resolver_calls[] = {
    CALL_WITH(socket, 0, AF_INET6), CALL_WITH(socket, 0, AF_UNIX), CALL_WITH(socket, 0, AF_NETLINK),
    CALL_WITHOUT(openat, 2, O_ACCMODE | O_CREAT | O_TRUNC), CALL(newfstatat), CALL(fstat),
    CALL(stat), CALL(statx), CALL(access), CALL(lseek), CALL(pread64), CALL(mmap), CALL(mprotect),
    CALL(sendmsg), CALL(sendmmsg), CALL(ppoll), CALL(uname), CALL(getuid), CALL(geteuid),
    CALL(rt_sigaction), CALL(set_robust_list), CALL(rseq), CALL(sched_getaffinity),
    {SCMP_SYS(clone), 0, CLONE_THREAD, CLONE_THREAD},
};
/* clang-format on */

bool jail_detach(const char *name, pid_t parent)
{
    /* Ctrl-C is for the guest's command, which may go on using the network. */
    self_detach(name);
    return self_die_with(parent);
}

bool jail_keep_descriptors(int *const *kept, size_t count)
{
    auto_free int *numbers = allocate_array(count + 1, sizeof *numbers);
    for (size_t i = 0; i < count; i++) {
        /* The standard three are about to be replaced. */
        if (*kept[i] >= 0 && (*kept[i] = fcntl(*kept[i], F_DUPFD, STDERR_FILENO + 1)) < 0)
            return false;
        numbers[i] = *kept[i];
    }
    int null = open("/dev/null", O_RDWR);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (dup2(null, fd) < 0)
            return false;
    }
    close_all_but(numbers, count);
    return true;
}

static bool lower_limit(int resource, uint64_t most)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = smaller(limit.rlim_max, most);
    return setrlimit(resource, &limit) == 0;
}

static bool limit_resources(struct error *error)
{
    /* What is mapped already counts against the limit too: the sixth figure, in pages. */
    auto_buffer struct buffer figures = {0};
    if (!file_read(AT_FDCWD, "/proc/self/statm", KIB, &figures, error))
        return false;
    char *next = figures.data;
    uint64_t pages = 0;
    for (int i = 0; i < 6; i++)
        pages = strtoull(next, &next, 10);
    return (lower_limit(RLIMIT_DATA, pages * (uint64_t)getpagesize() + MEMORY_MAX) &&
            lower_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX) && lower_limit(RLIMIT_CORE, 0)) ||
           fail_errno(error, "cannot set limits");
}

static bool drop_privileges(pid_t parent, struct error *error)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {{0}};
    /* A change of credentials cancels the parent's death signal, so that comes last. */
    return (syscall(SYS_capset, &header, none) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && self_die_with(parent)) ||
           fail_errno(error, "cannot drop privileges");
}

/* Where the kernel has Landlock, leaves only `readable`, which ends with NULL. */
static bool restrict_files(const char *const *readable, struct error *error)
{
    if (landlock_version() == 0)
        return true;
    auto_close int rules =
        landlock_begin((struct landlock_plan){.files = LANDLOCK_FILES_ALL, .outsiders = true});
    for (; *readable; readable++)
        landlock_allow(rules, *readable, LANDLOCK_ACCESS_FS_READ_FILE);
    return landlock_enforce(rules) || fail_errno(error, "cannot apply Landlock");
}

static int allow_calls(scmp_filter_ctx rules, const struct allowed_call *calls, size_t count)
{
    int result = 0;
    for (const struct allowed_call *call = calls; result == 0 && call < calls + count; call++) {
        struct scmp_arg_cmp test = {call->argument, SCMP_CMP_MASKED_EQ, call->mask, call->value};
        result =
            seccomp_rule_add_array(rules, SCMP_ACT_ALLOW, call->number, call->mask != 0, &test);
    }
    return result;
}

static bool restrict_calls(bool sockets, bool resolver, struct error *error)
{
    /* Libraries fall back on an older call when told that a newer one does not exist. */
    scmp_filter_ctx rules = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    bool loaded =
        rules && allow_calls(rules, common_calls, COUNT_OF(common_calls)) == 0 &&
        allow_calls(rules, socket_calls, sockets ? COUNT_OF(socket_calls) : 0) == 0 &&
        allow_calls(rules, resolver_calls, resolver ? COUNT_OF(resolver_calls) : 0) == 0 &&
        seccomp_load(rules) == 0;
    seccomp_release(rules);
    return loaded || fail(error, "cannot apply the seccomp filter");
}

bool jail_filter(int group_folder, bool may_connect, pid_t parent, struct error *error)
{
    if (!limit_resources(error))
        return false;
    if (group_folder >= 0 ? fchdir(group_folder) < 0 : chdir("/") < 0)
        return fail_errno(error, "cannot enter the group's folder");
    /* Where the host allows it, the group's socket can then name no socket outside the group. */
    if (group_folder >= 0 && chroot(".") < 0 && unshare(CLONE_NEWUSER) == 0)
        (void)!chroot(".");
    return drop_privileges(parent, error) && restrict_files((const char *[]){NULL}, error) &&
           restrict_calls(may_connect, false, error);
}

bool jail_resolver(pid_t parent, struct error *error)
{
    /* Root could read secrets in /etc with no capability. This fails for everybody else. */
    if (setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0)
        (void)!setresuid(NOBODY, NOBODY, NOBODY);
    auto_free char *configuration = realpath("/etc/resolv.conf", NULL);
    auto_free char *elsewhere = path_parent(configuration ? configuration : "/etc/resolv.conf");
    const char *readable[] = {"/etc", "/usr", "/lib", "/lib64", "/nix/store", elsewhere, NULL};
    return (chdir("/") == 0 || fail_errno(error, "cannot enter /")) && limit_resources(error) &&
           drop_privileges(parent, error) && restrict_files(readable, error) &&
           restrict_calls(true, true, error);
}
