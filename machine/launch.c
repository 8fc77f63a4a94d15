#include "machine/launch.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "common/files/fd.h"
#include "common/files/io.h"
#include "engine/qemu/overlay.h"

struct launch launch_new(const struct host *host, const struct machine *machine)
{
    static const struct network_setting no_network = {.mode = NETWORK_NONE};
    return (struct launch){.engine = {.host = host,
                                      .machine = *machine,
                                      .memory = -1,
                                      .kernel = -1,
                                      .initramfs = -1,
                                      .devices = -1,
                                      .pages = -1,
                                      .primed = -1},
                           .saved = -1,
                           .lease = -1,
                           .network.setting = &no_network};
}

void launch_as_template(struct launch *launch, const struct settings *settings)
{
    launch->hostname = "sandbox";
    launch->env = &settings->env;
    launch->user = settings->user;
    launch->workdir = settings->workdir;
    launch->has_new_disk = true;
}

void launch_close(struct launch *launch)
{
    struct engine_plan *plan = &launch->engine;
    int *fds[] = {&plan->memory, &plan->kernel, &plan->initramfs, &plan->devices,
                  &plan->pages,  &plan->primed, &launch->saved};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_fd(fds[i]);
    free(take_pointer(launch->why_unprimed));
    while (plan->disk_count > 0)
        close_fd(&plan->disks[--plan->disk_count]);
}

static int *next_layer(struct launch *launch)
{
    int *layer = &launch->engine.disks[launch->engine.disk_count++];
    *layer = -1;
    return layer;
}

bool launch_add_disk(struct store *store, const struct bundle *bundle, struct launch *launch,
                     struct error *error)
{
    if (bundle->portable.protocol != PROTOCOL_VERSION) {
        error_set(error, ERROR_FAILURE,
                  "the bundle's agent speaks protocol %" PRIu64 ", and this runtime speaks %d",
                  bundle->portable.protocol, PROTOCOL_VERSION);
        return fail_hint(error, "upgrade hardtack, or build the bundle again");
    }
    launch->lease = bundle->is_leased ? bundle->lease : -1;
    return content_open(store, &bundle->portable.disk, next_layer(launch), error);
}

bool launch_add_kernel(struct store *store, const struct bundle *bundle, struct launch *launch,
                       struct error *error)
{
    return content_open(store, &bundle->portable.kernel, &launch->engine.kernel, error) &&
           content_open(store, &bundle->portable.initramfs, &launch->engine.initramfs, error);
}

bool launch_add_snapshot(struct store *store, const struct snapshot *snapshot,
                         struct launch *launch, struct error *error)
{
    return content_open(store, &snapshot->disk_changes, next_layer(launch), error) &&
           content_open(store, &snapshot->devices, &launch->engine.devices, error);
}

static bool complete_disk(struct store *store, struct launch *launch, struct error *error)
{
    const struct engine_plan *plan = &launch->engine;
    uint64_t size = 0;
    if (!size_of_fd(plan->disks[0], &size))
        return fail_errno(error, "cannot measure the disk");
    for (size_t i = 1; i < plan->disk_count; i++) {
        if (!overlay_check(plan->disks[i], size, error))
            return false;
    }
    if (launch->record)
        return true;
    int *live = next_layer(launch);
    return store_temporary_file(store, live, error) && overlay_merge(NULL, 0, size, *live, error);
}

/*
 * On a tmpfs, reading a hole of a mapped file takes a page of that file system, and where it is
 * full the monitor dies of SIGBUS. Memory of no file system has no such limit.
 */
static bool leave_tmpfs(struct engine_plan *plan, struct error *error)
{
    struct statfs holder;
    if (plan->memory_shared || fstatfs(plan->memory, &holder) < 0 || holder.f_type != TMPFS_MAGIC ||
        holder.f_blocks == 0)
        return true;
    auto_close int original = plan->memory;
    plan->memory = memfd_create("memory", MFD_CLOEXEC);
    return (plan->memory >= 0 && copy_sparse(original, plan->memory)) ||
           fail_errno(error, "cannot make the machine's memory");
}

static bool complete_memory(struct store *store, struct engine_plan *plan, struct error *error)
{
    if (plan->memory < 0) {
        if (!store_temporary_file(store, &plan->memory, error))
            return false;
        if (ftruncate(plan->memory, (off_t)plan->machine.memory) < 0)
            return fail_errno(error, "cannot make the machine's memory");
    }
    uint64_t size = 0;
    if (!size_of_fd(plan->memory, &size) || size != plan->machine.memory)
        return fail(error, "the snapshot's memory is not of the machine's size");
    return leave_tmpfs(plan, error);
}

bool launch_start(struct store *store, struct launch *launch, struct sandbox *sandbox,
                  struct error *error)
{
    return complete_disk(store, launch, error) && complete_memory(store, &launch->engine, error) &&
           supervisor_start(launch, &sandbox->door, &sandbox->supervisor, error);
}
