/* Linux on a virtual machine, whose clock, randomness, memory and disk are the agent's to look
 * after. */
#include "agent/platform.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/random.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/reboot.h>
#include <termios.h>

#include "agent/linux/boot.h"
#include "agent/linux/modules.h"
#include "agent/linux/mounts/bridge.h"
#include "agent/linux/time.h"
#include "agent/linux/trim.h"
#include "agent/linux/vsock.h"
#include "agent/protocol/firecracker.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/file.h"

#define ENTROPY_MAX 64
#define DEFERRED_WORK_MS 200
/* Each round shortens such a list by a thousand pages or more. */
#define PAGE_LIST_ROUNDS 64

static int random_device = -1;

static bool start(char **argv, int *channel, struct error *error)
{
    bool is_firecracker = false;
    for (; *argv; argv++)
        is_firecracker |= text_equal(*argv, AGENT_ON_FIRECRACKER);
    if (!boot(is_firecracker ? NULL : channel, error) ||
        (is_firecracker && !vsock_open(channel, error)))
        return false;
    random_device = open("/dev/urandom", O_RDWR | O_CLOEXEC);
    trim_start(is_firecracker);
    return true;
}

static void describe(struct buffer *fields, bool is_first)
{
    uint64_t timer_rate = is_first ? boot_timer_rate() : 0;
    if (timer_rate > 0)
        fields_add_number(fields, FIELD_RATE, timer_rate);
    fields_add_number(fields, FIELD_ADDRESS, boot_kernel_note());
}

static bool reseed(struct reader hello, struct error *error)
{
    struct reader entropy;
    if (!fields_next(&hello, FIELD_ENTROPY, &entropy) || entropy.left > ENTROPY_MAX)
        return fail(error, "the host sent no entropy");
    struct {
        int bits;
        int size;
        unsigned char bytes[ENTROPY_MAX];
    } pool = {.bits = (int)entropy.left * 8, .size = (int)entropy.left};
    memcpy(pool.bytes, entropy.next, entropy.left);
    return (ioctl(random_device, RNDADDENTROPY, &pool) == 0 &&
            ioctl(random_device, RNDRESEEDCRNG) == 0) ||
           fail_errno(error, "cannot reseed the kernel");
}

static bool greet(struct reader hello, struct error *error)
{
    if (field_number(hello, FIELD_FLAGS, 0) & HELLO_NEW_DISK)
        modules_tell_modprobe();
    return time_set(hello, error) && reseed(hello, error);
}

/* The root alone, as a file system that the sandbox has mounted may never answer. */
static void sync_root(void)
{
    auto_close int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    syncfs(root);
}

/* What is not yet written would hide as much that was deleted. */
static void tidy(void)
{
    sync_root();
    trim_now();
}

static void tick(struct reader fields)
{
    time_follow(fields);
    trim_in_background();
}

/* Each processor keeps free pages on a list of its own, where the host would not find them. */
static void return_spare_pages(void)
{
    file_write_setting(AT_FDCWD, "/proc/sys/vm/percpu_pagelist_high_fraction", "1000000000");
    for (int i = 0; i < PAGE_LIST_ROUNDS; i++)
        file_write_setting(AT_FDCWD, "/proc/sys/vm/stat_refresh", "1");
    file_write_setting(AT_FDCWD, "/proc/sys/vm/percpu_pagelist_high_fraction", "0");
}

static void settle(struct buffer *result)
{
    sync_root();
    /* What the kernel has put off would otherwise be done again in every restore. */
    sleep_ms(DEFERRED_WORK_MS);
    return_spare_pages();
    describe(result, false);
}

static bool hold_disk(bool held)
{
    auto_close int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    errno = EBUSY;
    return (!held || trim_finish()) && ioctl(root, held ? FIFREEZE : FITHAW, 0) == 0;
}

static uint64_t task_limit(void)
{
    auto_buffer struct buffer threads = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, "/proc/sys/kernel/threads-max", KIB, &threads, &ignored);
    return strtoull(buffer_text(&threads), NULL, 10);
}

static void halt(bool restarts)
{
    tcdrain(STDERR_FILENO);
    reboot(restarts ? RB_AUTOBOOT : RB_POWER_OFF);
}

const struct platform linux_platform = {
    .boot = start,
    .reconnect = vsock_reconnect,
    .describe = describe,
    .greet = greet,
    .thaw = time_set,
    .tick = tick,
    .tidy = tidy,
    /* Memory and disk are saved at one instant. This is for a cold boot from the disk alone. */
    .freeze = sync_root,
    .settle = settle,
    .hold_disk = hold_disk,
    .mount_host = bridge_mount,
    .forget_host = bridge_forget,
    .task_limit = task_limit,
    .halt = halt,
};
