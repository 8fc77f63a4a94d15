#include "agent/linux/trim.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "agent/linux/discards.h"
#include "agent/linux/thread.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/files/file.h"

#define WASTE_MIN ((int64_t)(16 * MIB))
/* The host frees nothing smaller. */
#define EXTENT_MIN (64 * KIB)
#define SECTORS_WRITTEN_FIELD 6
#define SECTOR 512
/* A freeze can wait for a program that only the agent can end. */
#define PATIENCE_SECONDS 60

static int counters = -1;
/* The disk, if it takes discards only in a sector of its own. */
static int plain_disk = -1;
/* waste() at the last trim. */
static int64_t before;
/* Not a process: a trim can freeze the root, which one that was killed would leave so. */
static pthread_t thread;
static bool has_thread;

/* What was written to the disk, less what it holds. Rewriting counts too, which does no harm. */
static int64_t waste(void)
{
    char text[256] = "";
    auto_list struct list fields = {0};
    struct statfs disk;
    if (pread(counters, text, sizeof text - 1, 0) > 0)
        list_add_split(&fields, text, " ");
    if (fields.count <= SECTORS_WRITTEN_FIELD || statfs("/", &disk) < 0)
        return 0;
    return strtoll(fields.items[SECTORS_WRITTEN_FIELD], NULL, 10) * SECTOR -
           (int64_t)((disk.f_blocks - disk.f_bfree) * (uint64_t)disk.f_frsize);
}

static bool is_due(void)
{
    int64_t now = waste();
    bool due = now - before >= WASTE_MIN;
    if (due || now < before)
        before = now;
    return due;
}

static void *trim(void *unused)
{
    auto_close int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Blocks are free only once the journal says so. */
    syncfs(root);
    if (plain_disk >= 0)
        discards_send(root, plain_disk, EXTENT_MIN);
    else
        ioctl(root, FITRIM, &(struct fstrim_range){.len = UINT64_MAX, .minlen = EXTENT_MIN});
    return unused;
}

void trim_start(bool is_firecracker)
{
    if (is_firecracker)
        plain_disk = open("/dev/vda", O_WRONLY | O_DIRECT | O_CLOEXEC);
    counters = open("/sys/block/vda/stat", O_RDONLY | O_CLOEXEC);
    before = waste();
}

bool trim_finish(void)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += PATIENCE_SECONDS;
    has_thread = has_thread && pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &until) != 0;
    return !has_thread;
}

void trim_now(void)
{
    if (!trim_finish())
        return;
    trim_in_background();
    trim_finish();
}

void trim_in_background(void)
{
    if (!has_thread || pthread_tryjoin_np(thread, NULL) == 0)
        has_thread = is_due() && thread_start(&thread, trim, NULL);
}
