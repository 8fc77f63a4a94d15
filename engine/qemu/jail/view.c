/* What the monitor can see of the host's files: its program, its libraries and its firmware. */
#include <limits.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/confine/landlock.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "engine/qemu/jail/stages.h"
#include "engine/qemu/x86.h"

/* Any folder that every host has: a new root is put together on top of it. */
#define STAGE "/proc"
#define NAMED_FOLDER "/proc/self/fd"

#define READING                                                                                    \
    (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

static const char *const in_each_prefix[] = {"lib", "lib64", "share/qemu", "share/seabios"};
static const char *const in_root[] = {"/lib", "/lib64", "/etc/ld.so.cache"};

static void list_visible(const struct jail_plan *plan, struct list *paths)
{
    for (size_t i = 0; i < COUNT_OF(in_root); i++)
        list_add(paths, in_root[i]);
    for (size_t i = 0; i < COUNT_OF(in_each_prefix); i++) {
        list_add_format(paths, "/usr/%s", in_each_prefix[i]);
        if (plan->prefix)
            list_add_format(paths, "%s/%s", plan->prefix, in_each_prefix[i]);
    }
    if (plan->argv)
        list_add(paths, plan->argv->items[0]);
}

static bool is_named(const struct jail_plan *plan, size_t fd)
{
    return (plan->named_fds >> fd & 1) && plan->fds[fd] >= 0;
}

/* A remount in a user namespace has to repeat the flags that the host's mount has. */
static bool make_read_only(const char *path)
{
    struct statvfs mounted;
    if (statvfs(path, &mounted) < 0)
        return false;
    unsigned long kept = mounted.f_flag & (MS_NODEV | MS_NOEXEC);
    return mount(NULL, path, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | kept, NULL) == 0;
}

/* These work in the new root, where a host's path is that path without its first slash. */
static bool make_parent(const char *path, struct error *error)
{
    auto_free char *parent = path_parent(path + 1);
    return folder_make(AT_FDCWD, parent, 0755, error);
}

static bool show(const char *path, struct error *error)
{
    struct stat status;
    char target[PATH_MAX] = "";
    if (stat(path, &status) < 0 || access(path + 1, F_OK) == 0)
        return true;
    if (!make_parent(path, error))
        return false;
    /* Such as /lib, where /usr is merged. A link is much cheaper than a mount. */
    if (readlink(path, target, sizeof target - 1) > 0 && text_starts_with(target, "usr/lib"))
        return symlink(target, path + 1) == 0 || fail_errno(error, "cannot show it %s", path);
    int made = S_ISDIR(status.st_mode) ? mkdir(path + 1, 0755) : mknod(path + 1, S_IFREG | 0644, 0);
    return (made == 0 && mount(path, path + 1, NULL, MS_BIND | MS_REC, NULL) == 0 &&
            make_read_only(path + 1)) ||
           fail_errno(error, "cannot show it %s", path);
}

/* Root makes a node for the monitor's own user, as the host's may be open to root alone. */
static bool show_kvm(uid_t owner, struct error *error)
{
    struct stat status;
    const char *inside = &KVM_DEVICE[1];
    if (!make_parent(KVM_DEVICE, error))
        return false;
    if (stat(KVM_DEVICE, &status) == 0 && mknod(inside, S_IFCHR | 0600, status.st_rdev) == 0) {
        if (chown(inside, owner, owner) == 0)
            return true;
        unlink(inside);
    }
    return show(KVM_DEVICE, error);
}

static bool copy_named_files(const struct jail_plan *plan, struct error *error)
{
    for (size_t fd = 0; fd < plan->fd_count; fd++) {
        if (!is_named(plan, fd))
            continue;
        auto_free char *path = text_format(NAMED_FOLDER "/%zu", fd);
        if (!make_parent(path, error))
            return false;
        auto_close int copy = open(path + 1, O_WRONLY | O_CREAT | O_CLOEXEC, 0444);
        if (copy < 0 || !copy_sparse((int)fd, copy))
            return fail_errno(error, "cannot show it the kernel");
        close((int)fd);
    }
    return true;
}

bool view_enter(const struct jail_plan *plan, uid_t owner, bool *entered, struct error *error)
{
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("jail", STAGE, "tmpfs", MS_NOSUID, "mode=755") < 0)
        return true;
    if (chdir(STAGE) < 0)
        return fail_errno(error, "cannot make its root");
    auto_list struct list paths = {0};
    list_visible(plan, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (!show(paths.items[i], error))
            return false;
    }
    if ((plan->kvm && !show_kvm(owner, error)) || !copy_named_files(plan, error))
        return false;

    /* A host that runs from its initramfs has no root that can be put away. */
    bool changed = syscall(SYS_pivot_root, ".", ".") == 0 ? umount2(".", MNT_DETACH) == 0
                                                          : errno == EINVAL && chroot(".") == 0;
    *entered = changed && chdir("/") == 0 && make_read_only("/");
    return *entered || fail_errno(error, "cannot enter its root");
}

bool view_name_files_in_proc(const struct jail_plan *plan, struct error *error)
{
    for (size_t fd = 0; fd < plan->fd_count; fd++) {
        if (!is_named(plan, fd))
            continue;
        auto_close int copy = memfd_create("boot", MFD_CLOEXEC);
        if (copy < 0 || !copy_sparse((int)fd, copy) || dup2(copy, (int)fd) < 0)
            return fail_errno(error, "cannot show it the kernel");
    }
    return chdir("/") == 0 || fail_errno(error, "cannot leave the working folder");
}

bool view_restrict(const struct jail_plan *plan, int *landlock, struct error *error)
{
    int version = landlock_version();
    if (version == 0)
        return true;
    auto_close int rules = landlock_begin(
        (struct landlock_plan){.files = LANDLOCK_FILES_ALL, .tcp = true, .outsiders = true});
    if (rules < 0)
        return fail_errno(error, "cannot use Landlock");

    auto_list struct list paths = {0};
    list_visible(plan, &paths);
    for (size_t fd = 0; fd < plan->fd_count; fd++) {
        if (is_named(plan, fd))
            list_add_format(&paths, NAMED_FOLDER "/%zu", fd);
    }
    for (size_t i = 0; i < paths.count; i++)
        landlock_allow(rules, paths.items[i], READING);
    if (plan->kvm)
        landlock_allow(rules, KVM_DEVICE,
                       LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE |
                           LANDLOCK_FILES_DEVICE_CONTROL);
    *landlock = version;
    return landlock_enforce(rules) || fail_errno(error, "cannot use Landlock");
}
