/*
 * BoringSSL, AWS-LC, LibreSSL and others notice a fork by a page that MADV_WIPEONFORK has the
 * kernel zero. A copy of the machine is a fork too, so the agent zeroes those pages.
 *
 * Only /proc/PID/smaps says which they are, and reading that for every process would take longer
 * than the fork. So a seccomp filter reports each such madvise(), and only the processes of the
 * programs that made one are read.
 */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "agent/copies/parts.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/files/loop.h"

/* A larger mapping is no mark, but data that a program keeps from its children and still needs. */
#define MARK_MAX (64 * KIB)
#define MAPS_MAX (64 * MIB)

struct mark {
    int memory;
    uint64_t start;
    uint64_t size;
};

static int listener = -1;
static struct list programs;
static struct mark *marks;
static size_t mark_count;

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define SKIP_UNLESS(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)

void wipe_prepare(void)
{
    struct sock_filter filter[] = {
        LOAD(nr),
        SKIP_UNLESS(SYS_madvise, 5),
        LOAD(arch),
        SKIP_UNLESS(AUDIT_ARCH_X86_64, 3),
        LOAD(args[2]),
        SKIP_UNLESS(MADV_WIPEONFORK, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                            &(struct sock_fprog){COUNT_OF(filter), filter});
}

/* NULL for what is no process, or is the kernel's. */
static char *program_of(const char *pid)
{
    struct stat status;
    auto_free char *path = text_format("/proc/%s/exe", pid);
    return stat(path, &status) == 0 ? text_format("%lx:%lx", status.st_dev, status.st_ino) : NULL;
}

void wipe_advance(void)
{
    struct seccomp_notif call = {0};
    /* The ioctl would wait, and the loop may call a descriptor ready when it is not. */
    if (!loop_ready(listener, POLLIN) || poll(&(struct pollfd){listener, POLLIN}, 1, 0) <= 0 ||
        ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    auto_free char *pid = text_format("%u", call.pid);
    auto_free char *program = program_of(pid);
    if (program && !list_contains(&programs, program))
        list_add(&programs, program);
    struct seccomp_notif_resp answer = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static void find_in(const char *pid)
{
    auto_free char *maps_path = text_format("/proc/%s/smaps", pid);
    auto_free char *memory_path = text_format("/proc/%s/mem", pid);
    auto_buffer struct buffer maps = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, maps_path, MAPS_MAX, &maps, &ignored);
    /* Each mapping begins with its addresses, and ends with a line of flags. */
    for (char *mapping = maps.data, *flags; mapping && (flags = strstr(mapping, "\nVmFlags:"));) {
        uint64_t start = strtoull(mapping, &mapping, 16);
        uint64_t size = strtoull(mapping + 1, NULL, 16) - start;
        mapping = flags + 1;
        flags = strsep(&mapping, "\n");
        /* Droppable pages are the vDSO's generators, which follow the kernel's by themselves. */
        if (strstr(flags, " wf") && !strstr(flags, " dp") && size <= MARK_MAX)
            *ARRAY_APPEND(marks, mark_count) =
                (struct mark){open(memory_path, O_WRONLY | O_CLOEXEC), start, size};
    }
}

void wipe_find(void)
{
    while (mark_count > 0)
        close_fd(&marks[--mark_count].memory);
    auto_list struct list names = {0};
    auto_error struct error ignored = {0};
    if (programs.count > 0)
        folder_list(AT_FDCWD, "/proc", &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *program = program_of(names.items[i]);
        if (program && list_contains(&programs, program))
            find_in(names.items[i]);
    }
}

void wipe_found(void)
{
    static char zeros[MARK_MAX];
    for (size_t i = 0; i < mark_count; i++)
        write_all_at(marks[i].memory, zeros, marks[i].size, marks[i].start);
}
