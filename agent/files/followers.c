/* Finding the processes that hold on to a file itself, rather than to its name. */
#include <string.h>
#include <sys/sysmacros.h>

#include "agent/files/staging.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"

#define CGROUPS "/sys/fs/cgroup"
/* Some 150,000 watches. */
#define WATCH_LIST_MAX (16 * MIB)

static bool follows(const char *pid, const char *path, const char *watch)
{
    auto_free char *folder = text_format("/proc/%s/fd", pid);
    auto_close int at = open(folder, O_PATH | O_CLOEXEC);
    auto_list struct list numbers = {0};
    auto_error struct error ignored = {0};
    folder_list(at, ".", &numbers, &ignored);
    for (size_t i = 0; i < numbers.count; i++) {
        const char *number = numbers.items[i];
        auto_free char *target = link_read(at, number);
        struct stat link;
        if (text_equal(target, path) && fstatat(at, number, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            (link.st_mode & S_IWUSR))
            return true;
        if (!text_equal(target, "anon_inode:inotify"))
            continue;
        auto_free char *details = text_format("../fdinfo/%s", number);
        auto_buffer struct buffer watches = {0};
        file_read(at, details, WATCH_LIST_MAX, &watches, &ignored);
        if (strstr(buffer_text(&watches), watch))
            return true;
    }
    return false;
}

/* Unlike /proc, this leaves out the kernel's many threads. */
static void list_commands_processes(struct list *pids)
{
    auto_list struct list groups = {0};
    auto_buffer struct buffer text = {0};
    auto_error struct error ignored = {0};
    folder_list(AT_FDCWD, CGROUPS, &groups, &ignored);
    for (size_t i = 0; i < groups.count; i++) {
        auto_free char *path = text_format(CGROUPS "/%s/cgroup.procs", groups.items[i]);
        if (!strchr(groups.items[i], '.'))
            file_read(AT_FDCWD, path, MIB, &text, &ignored);
    }
    list_add_split(pids, buffer_text(&text), "\n");
}

bool file_is_followed(int folder, const char *name, const struct stat *status)
{
    auto_close int file = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    auto_free char *path = link_read(AT_FDCWD, fd_path(file).text);
    /* The device is shown in the kernel's own form. */
    auto_free char *watch = text_format(" ino:%lx sdev:%x ", status->st_ino,
                                        major(status->st_dev) << 20 | minor(status->st_dev));
    auto_list struct list pids = {0};
    list_commands_processes(&pids);
    for (size_t i = 0; path && i < pids.count; i++) {
        if (follows(pids.items[i], path, watch))
            return true;
    }
    return false;
}
