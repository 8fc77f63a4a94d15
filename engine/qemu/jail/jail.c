#include "engine/qemu/jail/jail.h"

#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/protocol/fields.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/process/subprocess.h"
#include "engine/qemu/jail/stages.h"
#include "engine/qemu/x86.h"

#define NAMESPACES (CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS)
#define NOBODY 65534
/* Root's monitors each run as this plus a process id: a range that nothing else hands out. */
#define FIRST_SPARE_UID 0x7f000000U
#define JAIL_FDS_MAX 32
#define OPEN_FILES_MAX 1024

enum {
    REPORT_UID = FIELD_FIRST_FILE,
    REPORT_NAMESPACES,
    REPORT_LANDLOCK
};

struct child {
    const struct jail_plan *plan;
    unsigned long namespaces;
    uid_t uid;
    gid_t gid;
    uid_t spare_uid;
    int report;
    int program;
};

static bool arrange_descriptors(struct child *child, struct error *error)
{
    const struct jail_plan *plan = child->plan;
    int moved[JAIL_FDS_MAX];
    child->report = fcntl(child->report, F_DUPFD_CLOEXEC, JAIL_FDS_MAX);
    child->program =
        plan->program ? fcntl(*plan->program, F_DUPFD_CLOEXEC, child->report + 1) : child->report;
    if (child->program < 0)
        return fail_errno(error, "cannot arrange its descriptors");
    for (size_t i = 0; i < plan->fd_count; i++) {
        moved[i] = plan->fds[i] < 0 ? -1 : fcntl(plan->fds[i], F_DUPFD_CLOEXEC, child->report + 1);
        if (plan->fds[i] >= 0 && moved[i] < 0)
            return fail_errno(error, "cannot arrange its descriptors");
    }
    close_range(0, (unsigned)child->report - 1, 0);
    for (size_t i = 0; i < plan->fd_count; i++) {
        if (moved[i] >= 0)
            dup2(moved[i], (int)i);
    }
    close_range((unsigned)child->report + 1, (unsigned)child->program - 1, 0);
    close_range((unsigned)child->program + 1, ~0U, 0);
    return true;
}

/* The one id that is mapped is not 0, so exec takes the namespace's capabilities away. */
static bool map_ids(const struct child *child)
{
    auto_free char *user = text_format("%u %u 1", NOBODY, child->uid);
    auto_free char *group = text_format("%u %u 1", NOBODY, child->gid);
    return file_write_setting(AT_FDCWD, "/proc/self/setgroups", "deny") &&
           file_write_setting(AT_FDCWD, "/proc/self/uid_map", user) &&
           file_write_setting(AT_FDCWD, "/proc/self/gid_map", group);
}

static bool become(uid_t id, const gid_t *kvm_group)
{
    return setgroups(kvm_group ? 1 : 0, kvm_group) == 0 && setresgid(id, id, id) == 0 &&
           setresuid(id, id, id) == 0;
}

/* Root that has no other id to take, as in some containers, is left with no capabilities. */
static bool drop_privilege(struct child *child, struct error *error)
{
    for (int capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    if (child->uid == 0 && !(child->namespaces & CLONE_NEWUSER)) {
        struct stat device;
        bool kvm = child->plan->kvm && stat(KVM_DEVICE, &device) == 0;
        if (become(child->spare_uid, kvm ? &device.st_gid : NULL) ||
            become(NOBODY, kvm ? &device.st_gid : NULL))
            child->uid = getuid();
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return (syscall(SYS_capset, &header, none) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           fail_errno(error, "cannot drop privileges");
}

static void lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > value)
        setrlimit(resource, &(struct rlimit){value, value});
}

/* A change of user forgets the signal, so this comes after that. */
static bool follow_parent(const struct child *child, struct error *error)
{
    struct pollfd report = {.fd = child->report};
    return (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && poll(&report, 1, 0) == 0) ||
           fail(error, "its supervisor has ended");
}

static bool enter(struct child *child, struct error *error)
{
    const struct jail_plan *plan = child->plan;
    bool has_root = false;
    int landlock = 0;
    umask(022);
    if (!arrange_descriptors(child, error))
        return false;
    bool can_mount = child->namespaces && (!(child->namespaces & CLONE_NEWUSER) || map_ids(child));
    if ((can_mount && !view_enter(plan, child->spare_uid, &has_root, error)) ||
        (!has_root && !view_name_files_in_proc(plan, error)) || !drop_privilege(child, error) ||
        !follow_parent(child, error) || !view_restrict(plan, &landlock, error))
        return false;
    if (plan->argv && !has_root && !landlock)
        return fail(error, "this host has neither namespaces nor Landlock, so a guest could read "
                           "your files; " JAIL_NAMESPACES_HINT ", or " JAIL_LANDLOCK_HINT);

    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_NOFILE, OPEN_FILES_MAX);
    lower_limit(RLIMIT_FSIZE, plan->file_size_limit);
    /* Zeroing huge pages for the monitor's tables costs more than a short run gains from them. */
    if (!plan->kvm)
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);

    auto_buffer struct buffer report = {0};
    fields_add_number(&report, REPORT_UID, child->uid);
    fields_add_number(&report, REPORT_NAMESPACES, has_root);
    fields_add_number(&report, REPORT_LANDLOCK, (uint64_t)landlock);
    return filter_load(plan, error) && write_all(child->report, report.data, report.size);
}

static int run_child(struct child *child)
{
    const struct list *argv = child->plan->argv;
    struct error error = {0};
    if (enter(child, &error) && argv) {
        filter_exec(child->plan, child->program);
        error_set_errno(&error, "cannot run %s", argv->items[0]);
    }
    struct buffer report = {0};
    if (error.message)
        fields_add_error(&report, &error);
    write_all(child->report, report.data, report.size);
    return error.message ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Root needs no user namespace, unless it is a container's root. The last resort is none at all. */
static pid_t clone_child(struct child *child)
{
    static const unsigned long choices[] = {NAMESPACES, NAMESPACES | CLONE_NEWUSER, 0};
    pid_t pid = -1;
    for (size_t i = child->uid == 0 ? 0 : 1; pid < 0 && i < COUNT_OF(choices); i++) {
        child->namespaces = choices[i];
        pid = (pid_t)syscall(SYS_clone, choices[i] | SIGCHLD, NULL, NULL, NULL, NULL);
    }
    return pid;
}

bool jail_start(const struct jail_plan *plan, struct jailed *jailed, struct error *error)
{
    int ends[2];
    if (plan->fd_count > JAIL_FDS_MAX || pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot start the monitor");
    auto_close int reading = ends[0];
    auto_close int writing = ends[1];
    struct child child = {.plan = plan,
                          .uid = geteuid(),
                          .gid = getegid(),
                          .spare_uid = FIRST_SPARE_UID + (uid_t)getpid(),
                          .report = writing};
    pid_t pid = clone_child(&child);
    if (pid == 0)
        _exit(run_child(&child));
    if (pid < 0)
        return fail_errno(error, "cannot start the monitor");
    close_fd(&writing);

    auto_buffer struct buffer report = {0};
    read_to_end(reading, MIB, &report);
    struct reader fields = fields_of(&report);
    *jailed = (struct jailed){.pid = pid,
                              .uid = (uid_t)field_number(fields, REPORT_UID, 0),
                              .namespaces = field_number(fields, REPORT_NAMESPACES, 0),
                              .landlock = (int)field_number(fields, REPORT_LANDLOCK, 0)};
    if (report.size == 0)
        return fail(error, "the monitor was killed as it entered its jail");
    return fields_hold_no_error(fields, error) || fail_context(error, "cannot jail the monitor");
}

bool jail_rehearse(struct jailed *jailed, struct error *error)
{
    bool entered = jail_start(&(struct jail_plan){0}, jailed, error);
    child_kill(&jailed->pid);
    return entered;
}

bool jail_can_hide_files(void)
{
    struct jailed jailed = {0};
    auto_error struct error ignored = {0};
    return jail_rehearse(&jailed, &ignored) && (jailed.namespaces || jailed.landlock);
}
