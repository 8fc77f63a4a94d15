/* The operations that bring a virtual machine's memory and disk to rest. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "agent/commands/process.h"
#include "agent/linux/boot.h"
#include "agent/operations.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/files/file.h"

#define DEFERRED_WORK_MS 200
/* Each round shortens such a list by a thousand pages or more. */
#define PAGE_LIST_ROUNDS 64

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
