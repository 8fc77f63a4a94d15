/* The system calls that the monitor may make. Any other fails with ENOSYS. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/random.h"
#include "engine/qemu/jail/stages.h"

/* None of these names a path to write, makes a socket or a process, or reaches another process. */
static const int allowed[] = {
    /* descriptors that it has */
    SCMP_SYS(read),
    SCMP_SYS(readv),
    SCMP_SYS(pread64),
    SCMP_SYS(preadv),
    SCMP_SYS(write),
    SCMP_SYS(writev),
    SCMP_SYS(pwrite64),
    SCMP_SYS(pwritev),
    SCMP_SYS(lseek),
    SCMP_SYS(close),
    SCMP_SYS(dup),
    SCMP_SYS(fstat),
    SCMP_SYS(fstatfs),
    SCMP_SYS(ftruncate),

    SCMP_SYS(sendmsg),
    SCMP_SYS(recvmsg),
    SCMP_SYS(recvfrom),
    SCMP_SYS(getsockname),
    SCMP_SYS(getpeername),
    SCMP_SYS(getsockopt),
    SCMP_SYS(setsockopt),
    SCMP_SYS(shutdown),
    /* waiting */
    SCMP_SYS(futex),
    SCMP_SYS(ppoll),
    SCMP_SYS(poll),
    SCMP_SYS(epoll_create1),
    SCMP_SYS(eventfd2),
    SCMP_SYS(signalfd4),
    SCMP_SYS(clock_nanosleep),
    SCMP_SYS(clock_gettime),
    SCMP_SYS(gettimeofday),
    SCMP_SYS(sched_yield),
    SCMP_SYS(restart_syscall),
    /* memory */
    SCMP_SYS(mmap),
    SCMP_SYS(munmap),
    SCMP_SYS(mprotect),
    SCMP_SYS(madvise),
    /* itself */
    SCMP_SYS(rt_sigaction),
    SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn),
    SCMP_SYS(rt_sigpending),
    SCMP_SYS(rt_sigtimedwait),
    SCMP_SYS(getpid),
    SCMP_SYS(gettid),
    SCMP_SYS(getuid),
    SCMP_SYS(geteuid),
    SCMP_SYS(getrandom),
    SCMP_SYS(sysinfo),
    SCMP_SYS(uname),
    SCMP_SYS(exit),
    SCMP_SYS(exit_group),
    /* starting up */

    SCMP_SYS(arch_prctl),
    SCMP_SYS(set_tid_address),
    SCMP_SYS(set_robust_list),
    SCMP_SYS(rseq),
    SCMP_SYS(access),
    SCMP_SYS(newfstatat),
    SCMP_SYS(readlink),
    SCMP_SYS(getcwd),
};

static const int allowed_fcntl[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC};

#define IS(index, value) SCMP_CMP(index, SCMP_CMP_EQ, (scmp_datum_t)(value))
#define MASKED(index, mask, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, mask, value)

static bool add_opening(scmp_filter_ctx filter, bool kvm)
{
    /*
     * QEMU opens its memory file for writing even to map it privately, and that is its only open()
     * with exactly O_RDWR. An "error" of 0 makes the call return 0 without running: the descriptor
     * that already holds the file, read-only.
     */
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(openat), 1, IS(2, O_RDWR)) == 0 &&
           seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                            MASKED(2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)) == 0 &&
           /* For the KVM device. The mounts or Landlock keep it from any other file. */
           (!kvm || (seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
                                      IS(2, O_RDWR | O_CLOEXEC)) == 0 &&
                     seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
                                      MASKED(1, 0xff00, KVMIO << 8)) == 0));
}

/*
 * The kernel knows a primed monitor's heap only as pieces of a file, which must not grow. Refused
 * these two calls, malloc() maps new memory and copies. The loader moves the vDSO with the second.
 */
static bool add_growing(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(brk), 0) == 0 &&
           seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mremap), 1,
                            IS(3, MREMAP_MAYMOVE | MREMAP_FIXED)) == 0;
}

/*
 * The jail's last two calls must not be the monitor's to repeat: an exec from a second thread would
 * outlive the supervisor. They pass only with this secret in an unused argument, and exec wipes it.
 */
static uint64_t password;

static bool add_rules(scmp_filter_ctx filter, const struct jail_plan *plan)
{
    bool kvm = plan->kvm;
    random_fill(&password, sizeof password);
    int failed = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(execve), 1, IS(4, password));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(execveat), 1, IS(5, password));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 1, IS(4, password));
    /* Reserving space without growing the file would get round the limit on its size. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fallocate), 1,
                               MASKED(1, ~(uint64_t)FALLOC_FL_ZERO_RANGE, 0));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fallocate), 1,
                               IS(1, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE));
    failed |= seccomp_rule_add(filter, plan->durable ? SCMP_ACT_ALLOW : SCMP_ACT_ERRNO(0),
                               SCMP_SYS(fdatasync), 0);
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
    for (size_t i = 0; i < COUNT_OF(allowed_fcntl); i++)
        failed |=
            seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1, IS(1, allowed_fcntl[i]));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                               MASKED(0, CLONE_THREAD | CLONE_NEWUSER, CLONE_THREAD));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, IS(0, getpid()));
    failed |=
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), 1, IS(0, PR_SET_TIMERSLACK));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prctl), 1, IS(0, PR_SET_NAME));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(prlimit64), 2, IS(0, 0), IS(2, 0));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(sched_getaffinity), 1, IS(0, 0));
    return !failed && add_growing(filter) && add_opening(filter, kvm);
}

bool filter_load(const struct jail_plan *plan, struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    int result = filter && add_rules(filter, plan) ? seccomp_load(filter) : -EINVAL;
    errno = -result;
    return result == 0 || fail_errno(error, "cannot load its seccomp filter");
}

void filter_exec(const struct jail_plan *plan, int program)
{
    struct rlimit space = {plan->address_space_limit, plan->address_space_limit};
    syscall(SYS_prlimit64, 0L, (long)RLIMIT_AS, &space, NULL, password);
    char **argv = plan->argv->items;
    if (plan->program)
        syscall(SYS_execveat, (long)program, "", argv, plan->env->items, (long)AT_EMPTY_PATH,
                password);
    else
        syscall(SYS_execve, argv[0], argv, plan->env->items, NULL, password);
}
