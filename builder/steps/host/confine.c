#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "builder/steps/host/job.h"
#include "common/confine/confine.h"

#define BIT(number) (UINT64_C(1) << (number))

/* What installing software takes. They hold only over the namespace's own files and processes. */
#define KEPT_CAPABILITIES                                                                          \
    (BIT(CAP_AUDIT_WRITE) | BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) |             \
     BIT(CAP_FSETID) | BIT(CAP_KILL) | BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_NET_RAW) |              \
     BIT(CAP_SETFCAP) | BIT(CAP_SETGID) | BIT(CAP_SETPCAP) | BIT(CAP_SETUID) |                     \
     BIT(CAP_SYS_CHROOT))

/* clang-format off */
/* These reach past namespaces, or open parts of the kernel that no build needs. */
static const struct call refused[] = {
    CALL(acct), CALL(add_key), CALL(bpf), CALL(delete_module), CALL(finit_module), CALL(fsconfig),
    CALL(fsmount), CALL(fsopen), CALL(fspick), CALL(init_module), CALL(ioperm), CALL(iopl),
    CALL(kexec_file_load), CALL(kexec_load), CALL(keyctl), CALL(lookup_dcookie), CALL(mount),
    CALL(mount_setattr), CALL(move_mount), CALL(open_by_handle_at), CALL(open_tree),
    CALL(perf_event_open), CALL(pivot_root), CALL(quotactl), CALL(quotactl_fd), CALL(reboot),
    CALL(request_key), CALL(setns), CALL(swapoff), CALL(swapon), CALL(syslog), CALL(umount),
    CALL(umount2), CALL(unshare), CALL(uselib), CALL(userfaultfd), CALL(vm86),
    CALL(clone, ARG_HAS(0, CLONE_NEWUSER)),
    CALL(ioctl, INT_IS(1, TIOCSTI)), CALL(ioctl, INT_IS(1, TIOCLINUX)),
};
/* clang-format on */

/* Programs fall back to older calls when these seem missing. A filter cannot read clone3's flags.
 */
static const struct call absent[] = {CALL(clone3), CALL(io_uring_enter), CALL(io_uring_register),
                                     CALL(io_uring_setup)};

/* They include AF_VSOCK, which no network namespace holds in. */
static const struct call later_families[] = {CALL(socket, {0, SCMP_CMP_GT, AF_PACKET})};

bool confine_step(struct error *error)
{
    /*
     * Until the command is executed, /proc/self/exe is the host's hardtack. An image whose shell
     * led there would get hold of that file, so nothing outside the image may be executed.
     */
    uint64_t access = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_FILES_MOVE;
    auto_list struct list image = {0};
    list_add(&image, "/");
    const struct confinement step = {
        .capabilities = KEPT_CAPABILITIES,
        .forbidden = {.files = access},
        .paths = &image,
        .access = access,
        .calls = {REFUSE(EPERM, refused), REFUSE(ENOSYS, absent),
                  REFUSE(EAFNOSUPPORT, later_families)},
        .other_calls = SCMP_ACT_ALLOW,
        .has_32_bit_calls = true,
    };
    return confine_self(&step, error) || fail_context(error, "cannot confine the step");
}
