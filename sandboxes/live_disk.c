#include "sandboxes/live_disk.h"

#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "engine/qemu/checkpoint.h"
#include "engine/qemu/overlay.h"

#define BASE "base"
#define LIVE "live-"

static char *live_name(const struct record *record)
{
    return text_format(LIVE "%" PRIu64, record->generation);
}

uint64_t live_disk_size(const struct record *record)
{
    auto_free char *name = live_name(record);
    struct stat status;
    return fstatat(record->folder, name, &status, 0) == 0 ? (uint64_t)status.st_blocks * 512 : 0;
}

bool live_disk_exists(const struct record *record)
{
    auto_free char *name = live_name(record);
    return faccessat(record->folder, name, F_OK, 0) == 0;
}

/* A monitor outlives its killed supervisor by a moment. It has the lock for as long as it can
 * write. */
static bool add_live(const struct record *record, int flags, struct engine_plan *plan,
                     struct error *error)
{
    auto_free char *name = live_name(record);
    int *live = &plan->disks[plan->disk_count++];
    *live = openat(record->folder, name, O_RDWR | O_CLOEXEC | flags, 0600);
    return (*live >= 0 && TEMP_FAILURE_RETRY(flock(*live, LOCK_EX)) == 0) ||
           fail_errno(error, "cannot open the sandbox's disk");
}

bool live_disk_make(const struct record *record, struct engine_plan *plan, struct error *error)
{
    auto_free char *name = live_name(record);
    uint64_t size = 0;
    unlinkat(record->folder, name, 0);
    return (size_of_fd(plan->disks[0], &size) || fail_errno(error, "cannot measure the disk")) &&
           (record->generation > 0 || plan->disk_count == 1 ||
            checkpoint_link(plan->disks[1], record->folder, BASE, error)) &&
           add_live(record, O_CREAT | O_EXCL, plan, error) &&
           overlay_merge(NULL, 0, size, plan->disks[plan->disk_count - 1], error);
}

bool live_disk_reopen(const struct record *record, struct engine_plan *plan, struct error *error)
{
    if (record->generation == 0 && record->snapshot) {
        int *base = &plan->disks[plan->disk_count++];
        if ((*base = openat(record->folder, BASE, O_RDONLY | O_CLOEXEC)) < 0)
            return fail_errno(error, "cannot open the sandbox's disk");
    }
    return add_live(record, 0, plan, error);
}

bool live_disk_sync(const struct record *record, const struct engine_plan *plan,
                    struct error *error)
{
    /* What an earlier start has synced is left alone: each call costs a flush of the host's disk.
     */
    bool is_new = record->state == SANDBOX_STARTING;
    auto_free char *pause = checkpoint_name(record->generation);
    for (size_t i = is_new ? 1 : plan->disk_count - 1; i < plan->disk_count; i++) {
        if (fsync(plan->disks[i]) < 0)
            return fail_errno(error, "cannot write the sandbox's disk");
    }
    return !is_new || ((record->generation == 0 || folder_sync(record->folder, pause, error)) &&
                       record_sync_names(record, error));
}

void remove_other_generations(const struct record *record)
{
    auto_free char *pause = checkpoint_name(record->generation);
    auto_free char *live = live_name(record);
    auto_list struct list names = {0};
    auto_error struct error ignored = {0};
    folder_list(record->folder, ".", &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if ((text_starts_with(name, "pause-") && !text_equal(name, pause)) ||
            (text_starts_with(name, LIVE) && !text_equal(name, live)) ||
            (text_equal(name, BASE) && record->generation > 0))
            tree_remove(record->folder, name, &ignored);
    }
}
