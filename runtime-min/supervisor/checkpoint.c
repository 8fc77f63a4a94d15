#include "runtime-min/supervisor/checkpoint.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/fd.h"
#include "common/file.h"
#include "common/io.h"
#include "common/text.h"
#include "runtime-min/engine/overlay.h"
#include "runtime-min/engine/pages.h"

#define DEVICES "devices"
#define PAGES "pages"
#define LAYER "disk-%zu"
/* Leaves room for the raw disk, the merged overlay and the next live one. */
#define LAYERS_KEPT_MAX (DISK_LAYERS_MAX - 3)

char *checkpoint_name(uint64_t generation)
{
    return text_format("pause-%" PRIu64, generation);
}

static bool create(int folder, const char *name, int *fd, struct error *error)
{
    *fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    return *fd >= 0 || fail_errno(error, "cannot write the sandbox's %s", name);
}

/* A file that has lost all its names cannot be given another. */
static bool link_or_copy(int fd, int folder, const char *name, struct error *error)
{
    auto_close int copy = -1;
    return fd_link(fd, folder, name) ||
           (create(folder, name, &copy, error) &&
            (copy_sparse(fd, copy) || fail_errno(error, "cannot write the sandbox's %s", name)));
}

static uint64_t space_taken(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_blocks : 0;
}

/*
 * The live overlay is merged with those below it that are not much larger, and the rest are linked.
 * So the chain stays short, and a pause after a small change does not copy an old large one.
 */
static bool write_disk(const struct engine_plan *plan, int folder, struct error *error)
{
    const int *layers = plan->disks + 1;
    size_t count = plan->disk_count - 1;
    size_t kept = count - 1;
    uint64_t merged_size = space_taken(layers[kept]);
    while (kept > 0 && (kept > LAYERS_KEPT_MAX || space_taken(layers[kept - 1]) <= 2 * merged_size))
        merged_size += space_taken(layers[--kept]);

    for (size_t i = 0; i < kept; i++) {
        auto_free char *name = text_format(LAYER, i);
        if (!link_or_copy(layers[i], folder, name, error))
            return false;
    }
    auto_free char *name = text_format(LAYER, kept);
    auto_close int merged = -1;
    uint64_t disk_size = 0;
    return (size_of_fd(plan->disks[0], &disk_size) ||
            fail_errno(error, "cannot measure the disk")) &&
           create(folder, name, &merged, error) &&
           overlay_merge(layers + kept, count - kept, disk_size, merged, error);
}

bool checkpoint_write(struct engine *engine, const struct engine_plan *plan, bool with_memory,
                      int folder, struct error *error)
{
    auto_buffer struct buffer state = {0};
    if (!engine_save(engine, &state, error) || !write_disk(plan, folder, error))
        return false;
    if (!with_memory)
        return true;
    auto_close int devices = -1;
    auto_close int pages = -1;
    return create(folder, DEVICES, &devices, error) &&
           (write_all(devices, state.data, state.size) ||
            fail_errno(error, "cannot write the device state")) &&
           create(folder, PAGES, &pages, error) && pages_save(engine, plan, pages, error);
}

typedef bool file_action(int fd, int folder, const char *name, struct error *error);

static bool for_each_file(int from, file_action *act, int to, struct error *error)
{
    auto_list struct list names = {0};
    if (!folder_list(from, ".", &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        auto_close int fd = openat(from, names.items[i], O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return fail_errno(error, "cannot open the sandbox's %s", names.items[i]);
        if (!act(fd, to, names.items[i], error))
            return false;
    }
    return true;
}

static bool sync_file(int fd, int folder, const char *name, struct error *error)
{
    (void)folder;
    return fsync(fd) == 0 || fail_errno(error, "cannot write the sandbox's %s", name);
}

bool checkpoint_sync(int folder, struct error *error)
{
    /* The folders above it, up to the store's own, may be just as new. */
    return for_each_file(folder, sync_file, -1, error) && folder_sync(folder, ".", error) &&
           folder_sync(folder, "..", error) && folder_sync(folder, "../..", error) &&
           folder_sync(folder, "../../..", error);
}

bool checkpoint_share(int from, int to, struct error *error)
{
    return for_each_file(from, link_or_copy, to, error);
}

bool checkpoint_open(int folder, bool with_memory, struct engine_plan *plan, struct error *error)
{
    for (size_t i = 0; plan->disk_count < DISK_LAYERS_MAX - 1; i++) {
        auto_free char *name = text_format(LAYER, i);
        int layer = openat(folder, name, O_RDONLY | O_CLOEXEC);
        if (layer < 0 && errno == ENOENT && i > 0)
            break;
        if (layer < 0)
            return fail_errno(error, "cannot open the sandbox's %s", name);
        plan->disks[plan->disk_count++] = layer;
    }
    if (!with_memory)
        return true;
    plan->devices = openat(folder, DEVICES, O_RDONLY | O_CLOEXEC);
    plan->pages = openat(folder, PAGES, O_RDONLY | O_CLOEXEC);
    return (plan->devices >= 0 && plan->pages >= 0) ||
           fail_errno(error, "cannot open the sandbox's memory");
}

void checkpoint_drop_memory(int sandbox, uint64_t generation)
{
    auto_free char *name = checkpoint_name(generation);
    auto_close int folder = openat(sandbox, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    unlinkat(folder, DEVICES, 0);
    unlinkat(folder, PAGES, 0);
}
