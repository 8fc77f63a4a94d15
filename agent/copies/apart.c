/*
 * Runs a command apart from the sandbox: on a copy of its files, with processes, a network and a
 * name of its own, which all go when the command ends. It maps the same pages of the same programs
 * at the same addresses, so what the monitor translates for it serves later commands.
 */
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/copies/parts.h"
#include "agent/folder.h"
#include "agent/protocol/copies.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/process/spawn.h"
#include "network/card.h"

#define SCRATCH AGENT_FOLDER
#define ROOT SCRATCH "/root"

/* Those of a container's root. Any other would reach past the namespaces. */
static const uint64_t kept_capabilities =
    1 << CAP_CHOWN | 1 << CAP_DAC_OVERRIDE | 1 << CAP_FOWNER | 1 << CAP_FSETID | 1 << CAP_KILL |
    1 << CAP_SETGID | 1 << CAP_SETUID | 1 << CAP_SETPCAP | 1 << CAP_NET_BIND_SERVICE |
    1 << CAP_NET_RAW | 1 << CAP_SYS_CHROOT | 1 << CAP_AUDIT_WRITE;

static const char *const shown[] = {
    "/etc/hosts", "/etc/hostname", "/etc/machine-id", "/etc/resolv.conf",
    "/sys",       "/proc/sys",     REHEARSAL_FOLDER,
};
/* The others, such as the disk and the console, cannot be opened. */
static const char *const devices[] = {"/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom"};

static bool copy_folder(const char *path, unsigned long flags)
{
    static unsigned count;
    auto_free char *upper = text_format(SCRATCH "/upper-%u", ++count);
    auto_free char *work = text_format(SCRATCH "/work-%u", count);
    auto_free char *options = text_format("lowerdir=%s,upperdir=%s,workdir=%s", path, upper, work);
    auto_free char *place = text_format(ROOT "%s", path);
    struct stat status;
    return stat(path, &status) == 0 && mkdir(upper, status.st_mode) == 0 &&
           mkdir(work, 0700) == 0 && mount("overlay", place, "overlay", flags, options) == 0;
}

static bool show(const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        auto_free char *place = text_format(ROOT "%s", paths[i]);
        if (mount(paths[i], place, NULL, MS_BIND, NULL) < 0 ||
            mount(NULL, place, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL) < 0)
            return false;
    }
    return true;
}

static bool enter_copy(void)
{
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", SCRATCH, "tmpfs", 0, NULL) == 0 && mkdir(ROOT, 0755) == 0 &&
           copy_folder("/", MS_NOATIME) && copy_folder("/dev", MS_NODEV) &&
           copy_folder("/dev/shm", MS_NODEV) && mount("proc", ROOT "/proc", "proc", 0, NULL) == 0 &&
           show(shown, COUNT_OF(shown)) && show(devices, COUNT_OF(devices)) && chroot(ROOT) == 0 &&
           chdir("/") == 0;
}

/* Only the child returns. The parent ends as it does. */
static bool become_child(void)
{
    pid_t child = fork();
    if (child <= 0)
        return child == 0;
    close_range(STDERR_FILENO + 1, ~0U, 0);
    int status = 0;
    for (pid_t ended = 0; ended != child;) {
        if ((ended = wait(&status)) < 0)
            _exit(EXIT_HARDTACK_FAILED);
    }
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

bool apart_enter(struct error *error)
{
    /* The first child is the namespace's process 1, whose end is that of all in it. */
    if (unshare(CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) < 0 ||
        !become_child() || !enter_copy() || !card_raise_loopback() || !become_child())
        return fail_errno(error, "cannot keep the command apart from the sandbox");
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++) {
        if (!(kept_capabilities >> capability & 1))
            prctl(PR_CAPBSET_DROP, capability);
    }
    return true;
}
