/* The operations on the machine as a whole. */
#include <inttypes.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "agent/commands/process.h"
#include "agent/copies/copies.h"
#include "agent/linux/boot.h"
#include "agent/operations.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/file.h"

#define DEFERRED_WORK_MS 200
/* Each round shortens such a list by a thousand pages or more. */
#define PAGE_LIST_ROUNDS 64

bool operation_exists(struct stream *stream, struct reader request, struct error *error)
{
    (void)stream;
    const char *path = field_text(request, FIELD_PATH);
    return (path && access(path, F_OK) == 0) || fail_errno(error, "%s", path ? path : "no path");
}

/* The number after `label` in a file of the kernel's, or 0. */
static uint64_t read_figure(const char *path, const char *label)
{
    auto_buffer struct buffer text = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, path, MIB, &text, &ignored);
    const char *found = strstr(buffer_text(&text), label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* Each processor keeps free pages on a list of its own, where the host would not find them. */
static void return_spare_pages(void)
{
    file_write_setting(AT_FDCWD, "/proc/sys/vm/percpu_pagelist_high_fraction", "1000000000");
    for (int i = 0; i < PAGE_LIST_ROUNDS; i++)
        file_write_setting(AT_FDCWD, "/proc/sys/vm/stat_refresh", "1");
    file_write_setting(AT_FDCWD, "/proc/sys/vm/percpu_pagelist_high_fraction", "0");
}

bool operation_settle(struct stream *stream, struct reader request, struct error *error)
{
    (void)request;
    (void)error;
    processes_get_ready();
    boot_sync_root();
    /* What the kernel has put off would otherwise be done again in every restore. */
    sleep_ms(DEFERRED_WORK_MS);
    return_spare_pages();
    auto_buffer struct buffer result = {0};
    fields_add_number(&result, FIELD_ADDRESS, boot_kernel_note());
    stream_finish(stream, &result);
    return true;
}

static bool control_root(unsigned long command)
{
    auto_close int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return ioctl(root, command, 0) == 0;
}

static void hold(struct stream *stream)
{
    if (stream->input_ended)
        stream_finish(stream, NULL);
}

static void thaw(struct stream *stream)
{
    (void)stream;
    control_root(FITHAW);
}

bool operation_hold_disk(struct stream *stream, struct reader request, struct error *error)
{
    (void)request;
    if (!control_root(FIFREEZE))
        return fail_errno(error, "cannot freeze the sandbox's disk");
    stream->advance = hold;
    stream->release = thaw;
    stream_send(stream, FRAME_EVENT, NULL, 0);
    return true;
}

bool operation_uncover(struct stream *stream, struct reader request, struct error *error)
{
    (void)request;
    copies_uncover();
    static const char *const covered[] = {"/etc/hostname", "/etc/machine-id"};
    for (size_t i = 0; i < COUNT_OF(covered); i++) {
        if (umount2(covered[i], MNT_DETACH) < 0)
            return fail_errno(error, "cannot uncover %s", covered[i]);
    }
    stream_finish(stream, NULL);
    return true;
}

static void add_figure(struct buffer *result, const char *name, uint64_t value)
{
    auto_free char *pair = text_format("%s=%" PRIu64, name, value);
    fields_add_text(result, FIELD_TEXT, pair);
}

bool operation_metrics(struct stream *stream, struct reader request, struct error *error)
{
    (void)request;
    struct statvfs disk;
    if (statvfs("/", &disk) < 0)
        return fail_errno(error, "cannot measure the disk");
    uint64_t total = read_figure("/proc/meminfo", "MemTotal:") * KIB;
    uint64_t available = read_figure("/proc/meminfo", "MemAvailable:") * KIB;
    auto_buffer struct buffer result = {0};
    add_figure(&result, "memory_total", total);
    add_figure(&result, "memory_used", total - smaller(available, total));
    add_figure(&result, "memory_cache", read_figure("/proc/meminfo", "\nCached:") * KIB);
    add_figure(&result, "disk_total", (uint64_t)disk.f_blocks * disk.f_frsize);
    add_figure(&result, "disk_used", (uint64_t)(disk.f_blocks - disk.f_bfree) * disk.f_frsize);
    stream_finish(stream, &result);
    return true;
}
