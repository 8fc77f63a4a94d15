#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "builder/steps/host/job.h"
#include "common/base/memory.h"
#include "common/confine/landlock.h"
#include "common/files/file.h"

/* Before this version, Landlock forbids moving a file to another folder. */
#define LANDLOCK_VERSION_MIN 2

#define BIT(number) (UINT64_C(1) << (number))

/* What installing software takes. They hold only over the namespace's own files and processes. */
#define KEPT_CAPABILITIES                                                                          \
    (BIT(CAP_AUDIT_WRITE) | BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) |             \
     BIT(CAP_FSETID) | BIT(CAP_KILL) | BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_NET_RAW) |              \
     BIT(CAP_SETFCAP) | BIT(CAP_SETGID) | BIT(CAP_SETPCAP) | BIT(CAP_SETUID) |                     \
     BIT(CAP_SYS_CHROOT))

/* These reach past namespaces, or open parts of the kernel that no build needs. */
static const char REFUSED[] =
    "acct add_key bpf delete_module finit_module fsconfig fsmount fsopen fspick init_module "
    "ioperm iopl kexec_file_load kexec_load keyctl lookup_dcookie mount mount_setattr move_mount "
    "open_by_handle_at open_tree perf_event_open pivot_root quotactl quotactl_fd reboot "
    "request_key setns swapoff swapon syslog umount umount2 unshare uselib userfaultfd vm86";
/* Programs fall back to older calls when these seem to be missing. A filter cannot read clone3's
 * flags. */
static const char ABSENT[] = "clone3 io_uring_enter io_uring_register io_uring_setup";

static bool refuse_calls(scmp_filter_ctx filter, const char *names, int code)
{
    auto_list struct list calls = {0};
    list_add_split(&calls, names, " ");
    for (size_t i = 0; i < calls.count; i++) {
        int number = seccomp_syscall_resolve_name(calls.items[i]);
        if (number != __NR_SCMP_ERROR &&
            seccomp_rule_add(filter, SCMP_ACT_ERRNO(code), number, 0) < 0)
            return false;
    }
    return true;
}

static bool refuse_if(scmp_filter_ctx filter, int call, int code, struct scmp_arg_cmp condition)
{
    return seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(code), call, 1, &condition) == 0;
}

static bool filter_system_calls(struct error *error)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    /* Steps may use sudo, which no_new_privs would break. The families above AF_PACKET include
       AF_VSOCK, which no network namespace holds in. */
    bool loaded =
        filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0) == 0 &&
        seccomp_arch_add(filter, SCMP_ARCH_X86) == 0 && refuse_calls(filter, REFUSED, EPERM) &&
        refuse_calls(filter, ABSENT, ENOSYS) &&
        refuse_if(filter, SCMP_SYS(clone), EPERM,
                  SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)) &&
        refuse_if(filter, SCMP_SYS(socket), EAFNOSUPPORT, SCMP_A0(SCMP_CMP_GT, AF_PACKET)) &&
        refuse_if(filter, SCMP_SYS(ioctl), EPERM,
                  SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI)) &&
        refuse_if(filter, SCMP_SYS(ioctl), EPERM,
                  SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX)) &&
        seccomp_load(filter) == 0;
    seccomp_release(filter);
    return loaded || fail(error, "cannot filter the step's system calls");
}

/*
 * Until the command is executed, /proc/self/exe is the host's hardtack. An image whose shell led
 * there would get hold of that file, so nothing outside the image may be executed.
 */
static bool execute_image_alone(struct error *error)
{
    if (landlock_version() < LANDLOCK_VERSION_MIN)
        return true;
    uint64_t access = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_FILES_MOVE;
    auto_close int rules = landlock_begin((struct landlock_plan){.files = access});
    return (landlock_allow(rules, "/", access) && landlock_enforce(rules)) ||
           fail_errno(error, "cannot confine the step with Landlock");
}

/* What a program has after it is executed is cut down to the bounding set. */
static bool drop_capabilities(struct error *error)
{
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        if (!(KEPT_CAPABILITIES & BIT(capability)) && prctl(PR_CAPBSET_DROP, capability) < 0)
            return fail_errno(error, "cannot drop the step's capabilities");
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {
        {.effective = KEPT_CAPABILITIES, .permitted = KEPT_CAPABILITIES}};
    return syscall(SYS_capset, &header, sets) == 0 ||
           fail_errno(error, "cannot drop the step's capabilities");
}

/* The first two take a capability that the last gives up. */
bool confine_step(struct error *error)
{
    return execute_image_alone(error) && filter_system_calls(error) && drop_capabilities(error);
}
