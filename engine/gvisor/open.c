/* Gathers what a guest is made of, in the process that wants it. */
#include <fcntl.h>
#include <sys/stat.h>

#include "bundle/store/chores.h"
#include "common/base/text.h"
#include "engine/gvisor/bounds/bounds.h"
#include "engine/gvisor/files/files.h"
#include "engine/gvisor/programs.h"
#include "engine/gvisor/saved.h"
#include "engine/gvisor/view/view.h"

/* How the version of the runsc that hardtack brings begins. */
#define OWN_VERSION "hardtack-"

static bool share(int given, int *fd, struct error *error)
{
    return given < 0 || (*fd = fcntl(given, F_DUPFD_CLOEXEC, 0)) >= 0 ||
           fail_errno(error, "cannot open a machine's file");
}

static bool open_snapshot(const struct guest_plan *plan, struct gvisor *gvisor, struct error *error)
{
    const struct origin *origin = plan->origin;
    const struct snapshot *snapshot = plan->snapshot;
    int *files = gvisor->guest.files;
    gvisor->base_key = snapshot->disk_changes.recipe;
    return content_open(origin->store, &snapshot->disk_changes, &files[FILE_BASE], error) &&
           content_open(origin->store, &snapshot->devices, &files[FILE_STATE], error) &&
           snapshot_open_memory(origin->store, &origin->bundle, snapshot, &files[FILE_PAGES],
                                error);
}

static bool open_state(const struct guest_plan *plan, struct gvisor *gvisor, struct error *error)
{
    if (plan->kept.exists) {
        auto_close int home = openat(plan->kept.folder, plan->kept.name, O_PATH | O_CLOEXEC);
        return saved_open_base(gvisor, home, error);
    }
    if (plan->saved >= 0)
        return saved_open_files(gvisor, plan->saved, !plan->boots, error);
    return plan->boots || gvisor->is_passing || open_snapshot(plan, gvisor, error);
}

/* A bake reads its files through a view, which notes what an early start should fetch first. */
static bool open_for_noting(const struct guest_plan *plan, struct gvisor *gvisor,
                            struct error *error)
{
    const struct origin *origin = plan->origin;
    int *files = gvisor->guest.files;
    gvisor->is_plain = plan->will_be_sealed && lower_is_plain(files[FILE_TREE]) &&
                       lower_is_plain(files[FILE_SHARED]);
    if (!gvisor->is_plain || !plan->boots || plan->saved >= 0 ||
        (files[FILE_VIEWER] = view_open_program()) < 0)
        return true;
    close_fd(&files[FILE_TREE]);
    close_fd(&files[FILE_SHARED]);
    return content_open(origin->store, &origin->bundle.portable.disk, &files[FILE_DISK], error) &&
           store_temporary_file(origin->store, &files[FILE_USE], error);
}

static bool open_disk_files(const struct guest_plan *plan, struct gvisor *gvisor,
                            struct error *error)
{
    const struct origin *origin = plan->origin;
    int *files = gvisor->guest.files;
    if (plan->disk >= 0)
        return share(plan->disk, &files[FILE_DISK], error);
    if (origin->bundle.portable.disk.is_arriving &&
        (files[FILE_VIEWER] = view_open_program()) >= 0 &&
        !guest_open_arriving(plan, &gvisor->guest, &files[FILE_DISK], error))
        return false;
    if (files[FILE_DISK] >= 0)
        return true;
    close_fd(&files[FILE_VIEWER]);
    /* launcher.c rests on the flags between the parts of runsc, which another release may change.
     */
    if (gvisor->is_passing && text_starts_with(gvisor->version, OWN_VERSION)) {
        if (!image_of_disk(origin->store, &origin->bundle.portable.disk, &files[FILE_IMAGE], error))
            return false;
        if (faccessat(files[FILE_IMAGE], LOWER_IMAGE, F_OK, 0) == 0)
            return true;
        close_fd(&files[FILE_IMAGE]);
    }
    return lower_of_disk(origin->store, &origin->bundle.portable.disk, &files[FILE_TREE],
                         &files[FILE_SHARED], error) &&
           open_for_noting(plan, gvisor, error);
}

static bool open_lowers(const struct guest_plan *plan, struct gvisor *gvisor, struct error *error)
{
    int *files = gvisor->guest.files;
    return open_disk_files(plan, gvisor, error) &&
           (files[FILE_BASE] < 0 ||
            lower_of_changes(plan->origin->store, files[FILE_BASE], &gvisor->base_key,
                             &files[FILE_BASE_TREE], error));
}

static bool open_for_opener(const struct guest_plan *plan, int *files, struct error *error)
{
    struct store *store = plan->origin->store;
    return (!(plan->will_be_sealed || plan->disk >= 0) ||
            store_temporary_file(store, &files[FILE_LEFT_CHANGES], error)) &&
           (!plan->will_be_sealed || (store_temporary_file(store, &files[FILE_LEFT_PAGES], error) &&
                                      store_temporary_file(store, &files[FILE_LEFT_STATE], error)));
}

struct gvisor *gvisor_new(const struct origin *origin, struct machine machine)
{
    struct gvisor *gvisor = allocate(sizeof *gvisor);
    *gvisor =
        (struct gvisor){.guest = {origin->host.engine, .file_count = FILE_COUNT, .fetcher = -1,
                                  .channel = -1, .console = -1, .network = -1, .mounts = -1},
                        .origin = origin,
                        .machine = machine,
                        .scratch.lease = -1,
                        .home = -1,
                        .lifeline = -1,
                        .orders = -1};
    for (size_t i = 0; i < FILE_COUNT; i++)
        gvisor->guest.files[i] = -1;
    gvisor->guest.files[FILE_STORE] = store_fd(origin->store);
    return gvisor;
}

/* Where no command of the template's has run, a boot gives what a restore would, and as fast. */
static bool can_pass(const struct guest_plan *plan)
{
    const struct settings *settings = &plan->origin->bundle.portable.settings;
    return plan->kept.folder < 0 && plan->saved < 0 && plan->disk < 0 && !plan->will_be_sealed &&
           (plan->boots || (plan->snapshot->is_baked && !settings_have_startup(settings) &&
                            settings->warm_count == 0));
}

/* A passing guest needs no memory file, but a later one may, and that takes the flat disk. */
static void unpack_memory_meanwhile(const struct guest_plan *plan)
{
    const struct origin *origin = plan->origin;
    auto_close int memory = -1;
    auto_error struct error met_again_then = {0};
    if (plan->snapshot && chores_have_spent(origin->store, &origin->bundle.portable.disk.recipe))
        snapshot_open_memory(origin->store, &origin->bundle, plan->snapshot, &memory,
                             &met_again_then);
}

/* A snapshot has no runsc of its own, as a pause has. */
static bool check_sealable(const struct guest_plan *plan, const struct gvisor *gvisor,
                           struct error *error)
{
    return !plan->will_be_sealed || gvisor->guest.files[FILE_PROGRAMS] < 0 ||
           programs_fail_missing(&plan->origin->host, gvisor->version, error) ||
           fail_hint(error, "commit it without --memory");
}

bool gvisor_open(const struct guest_plan *plan, struct guest **guest, struct error *error)
{
    struct gvisor *gvisor = gvisor_new(plan->origin, plan->machine);
    int *files = gvisor->guest.files;
    *guest = &gvisor->guest;
    gvisor->kept_name = text_copy(plan->kept.name);
    gvisor->kept_exists = plan->kept.exists;
    gvisor->has_mounts = plan->has_mounts;
    gvisor->is_passing = gvisor->guest.has_new_disk = can_pass(plan);
    if (!share(plan->kept.folder, &files[FILE_KEPT], error) || !open_state(plan, gvisor, error) ||
        !programs_choose(gvisor, plan->boots ? -1 : plan->saved, error) ||
        !check_sealable(plan, gvisor, error) ||
        (gvisor_lasts(gvisor) && !programs_hold(gvisor, error)) ||
        !open_lowers(plan, gvisor, error) || !open_for_opener(plan, files, error))
        return false;
    unpack_memory_meanwhile(plan);
    gvisor->is_passing = gvisor->is_passing && !lower_has_fifos(files[FILE_TREE]);
    gvisor->guest.saved_mounts = files[FILE_MOUNTS];
    /* The jail's user may be another. The folders above the file keep everybody else out. */
    fchmod(files[FILE_PAGES], 0444);
    return true;
}

void gvisor_close(struct guest *guest)
{
    struct gvisor *gvisor = gvisor_of(guest);
    for (size_t i = FILE_STORE + 1; i < guest->file_count; i++)
        close_fd(&guest->files[i]);
    close_fd(&guest->console);
    report_free(&gvisor->report);
    board_free(gvisor->board);
    list_clear(&gvisor->programs);
    free(gvisor->version);
    free(gvisor->kept_name);
    free(gvisor);
}
