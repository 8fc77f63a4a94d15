#include "snapshotter/bake.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "engine/qemu/overlay.h"
#include "engine/qemu/x86.h"
#include "machine/client/command.h"
#include "machine/launch.h"
#include "snapshotter/service.h"
#include "snapshotter/survey.h"

#define WARM_TIMEOUT_MS (UINT64_C(30) * 60 * 1000)
#define BOOT_TRIES 4
/* Timers that a kernel believes to be this much faster than they are fire as much too late. */
#define TIMER_ERROR_PERCENT_MAX 5
#define BAKE_LOCK "sandboxes/bake.lock"

void baked_close(struct baked *baked)
{
    close_fd(&baked->files.memory);
    close_fd(&baked->files.devices);
    close_fd(&baked->files.disk_changes);
    free(take_pointer(baked->files.working_set));
}

static bool boot(struct store *store, const struct bundle *bundle, struct launch *launch,
                 struct sandbox *sandbox, uint64_t *timer_hz, struct error *error)
{
    const struct settings *settings = &bundle->portable.settings;
    launch_as_template(launch, settings);
    launch->network.setting = &settings->network;
    launch->engine.memory_shared = true;
    launch->engine.memory = memfd_create("memory", MFD_CLOEXEC);
    if (launch->engine.memory < 0 ||
        ftruncate(launch->engine.memory, (off_t)settings->machine.memory) < 0)
        return fail_errno(error, "cannot make the machine's memory");

    json_auto_t *status = NULL;
    if (!launch_add_disk(store, bundle, launch, error) ||
        !launch_add_kernel(store, bundle, launch, error) ||
        !store_temporary_file(store, &launch->saved, error) ||
        !launch_start(store, launch, sandbox, error) ||
        !sandbox_control(sandbox, OPERATION_STATUS, NULL, &status, error))
        return false;
    *timer_hz = (uint64_t)json_integer_value(json_object_get(status, "timer_hz"));
    return true;
}

/* A kernel measures its timer once, at boot, and on a busy host it can get that wrong for good. */
static bool boot_well(struct store *store, const struct bundle *bundle, struct launch *launch,
                      struct sandbox *sandbox, struct error *error)
{
    auto_task struct task *task =
        task_begin("booting under %s", launch->engine.host->kvm ? "KVM" : "emulation");
    for (int tries = 1;; tries++) {
        uint64_t timer_hz = 0;
        if (!boot(store, bundle, launch, sandbox, &timer_hz, error))
            return false;
        if (tries == BOOT_TRIES || launch->engine.host->kvm ||
            timer_hz <= X86_TIMER_HZ / 100 * (100 + TIMER_ERROR_PERCENT_MAX))
            break;
        progress_note("the guest measured its timer badly on this busy host; booting again");
        sandbox_close(sandbox);
        launch_close(launch);
    }
    task_succeed(task);
    return true;
}

static bool start(const struct sandbox *sandbox, const struct settings *settings,
                  struct error *error)
{
    if (settings->start.count == 0 && settings->ready.kind == READY_UNSET)
        return true;
    auto_task struct task *task = task_begin("starting, and waiting until ready");
    if (!service_start(sandbox, settings, error))
        return false;
    task_succeed(task);
    return true;
}

bool run_usual_commands(const struct sandbox *sandbox, struct error *error)
{
    static const char *const usual[] = {"/bin/sh,-c,:", "true"};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        auto_list struct list argv = {0};
        auto_capture struct capture capture = {0};
        auto_outcome struct outcome outcome = {0};
        list_add_split(&argv, usual[i], ",");
        struct command command = {.argv = &argv, .timeout_ms = TEST_TIMEOUT_DEFAULT_MS};
        if (!command_capture(sandbox, &command, &capture, &outcome, error))
            return false;
    }
    return true;
}

static bool warm(const struct sandbox *sandbox, const struct settings *settings,
                 struct error *error)
{
    for (size_t i = 0; i < settings->warm_count; i++) {
        auto_free char *shown = command_show(&settings->warm[i]);
        auto_task struct task *task = task_begin("warming: %.60s", shown);
        struct command command = {.argv = &settings->warm[i], .timeout_ms = WARM_TIMEOUT_MS};
        if (!command_must_succeed(sandbox, &command, "a warm command", task, error))
            return false;
        task_succeed(task);
    }
    return run_usual_commands(sandbox, error);
}

static bool freeze(struct store *store, struct sandbox *sandbox, struct launch *launch,
                   struct baked *baked, struct error *error)
{
    auto_buffer struct buffer settled = {0};
    if (!sandbox_ask(sandbox, OPERATION_SETTLE, NULL, &settled, error) ||
        !sandbox_control(sandbox, OPERATION_STOP, NULL, NULL, error))
        return false;
    struct engine_plan *plan = &launch->engine;
    baked->kernel_note = field_number(fields_of(&settled), FIELD_ADDRESS, 0);
    baked->files.profile = &plan->host->profile;
    baked->files.memory = take_fd(&plan->memory);
    baked->files.devices = take_fd(&launch->saved);
    uint64_t memory_size = 0;
    uint64_t disk_size = 0;
    if (!size_of_fd(baked->files.memory, &memory_size) || memory_size != plan->machine.memory ||
        !size_of_fd(plan->disks[0], &disk_size))
        return fail(error, "the monitor changed the size of the machine");
    return store_temporary_file(store, &baked->files.disk_changes, error) &&
           overlay_merge(&plan->disks[1], 1, disk_size, baked->files.disk_changes, error);
}

bool bake(struct store *store, const struct bundle *bundle, const struct host *host,
          struct baked *baked, struct error *error)
{
    const struct settings *settings = &bundle->portable.settings;
    auto_launch struct launch launch = launch_new(host, &settings->machine);
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    return boot_well(store, bundle, &launch, &sandbox, error) && start(&sandbox, settings, error) &&
           warm(&sandbox, settings, error) && service_check(&sandbox, settings, error) &&
           freeze(store, &sandbox, &launch, baked, error);
}

void network_announce(const struct network_setting *network, const char *remark)
{
    auto_free char *allowed = list_join(&network->allow, ", ");
    if (network->mode != NETWORK_NONE)
        progress_note("hardtack: the bundle asks to reach %s%s",
                      network->mode == NETWORK_INTERNET ? "the internet" : allowed, remark);
}

const struct snapshot *snapshot_for_host(const struct bundle *bundle, const struct host *host,
                                         char **why)
{
    auto_free char *difference = NULL;
    for (size_t i = 0; i < bundle->snapshot_count; i++) {
        /* What the bundle itself carries is what the user will want to hear of. */
        bool explains = !difference && !bundle->snapshots[i].is_local;
        if (profile_fits(host, &bundle->snapshots[i].profile, explains ? &difference : NULL))
            return &bundle->snapshots[i];
    }
    if (why)
        *why = difference ? text_format("its snapshot does not fit this host: %s", difference)
                          : text_copy("it has no snapshot for this host");
    return NULL;
}

/* Each part has a byte of its own in one file. */
bool bake_lock(struct store *store, const struct digest *part, int how, int *lock,
               struct error *error)
{
    struct reader digest = reader_of(part->bytes, DIGEST_SIZE);
    struct flock byte = {
        .l_type = F_WRLCK, .l_start = (off_t)reader_number(&digest, 7), .l_len = 1};
    auto_free char *folder = path_parent(BAKE_LOCK);
    if (!folder_make(store_fd(store), folder, 0700, error))
        return false;
    *lock = openat(store_fd(store), BAKE_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (*lock >= 0 && fcntl(*lock, how, &byte) == 0) ||
           fail_errno(error, "cannot lock %s/" BAKE_LOCK, store_path(store));
}

/* Any other may have been left out of the first reading for lack of a signature. */
static const struct snapshot *local_snapshot(const struct bundle *bundle, const struct host *host)
{
    for (size_t i = 0; i < bundle->snapshot_count; i++) {
        if (bundle->snapshots[i].is_local &&
            profile_fits(host, &bundle->snapshots[i].profile, NULL))
            return &bundle->snapshots[i];
    }
    return NULL;
}

bool snapshot_find_or_bake(struct store *store, struct bundle *bundle, const struct host *host,
                           const struct snapshot **snapshot, struct error *error)
{
    auto_free char *why = NULL;
    if ((*snapshot = snapshot_for_host(bundle, host, &why)))
        return true;
    progress_note("hardtack: booting the bundle once and keeping the result, because %s", why);

    auto_close int lock = -1;
    auto_bundle struct bundle before = *bundle;
    *bundle = (struct bundle){0};
    if (!bake_lock(store, &before.portable.digest, F_OFD_SETLKW, &lock, error) ||
        !bundle_open(store, digest_name(&before.digest).text, bundle, error))
        return false;
    auto_baked struct baked baked = BAKED_INIT;
    if (!local_snapshot(bundle, host)) {
        if (!bake(store, bundle, host, &baked, error))
            return false;
        survey_working_set(store, bundle, host, &baked);
        if (!bundle_add_local_snapshot(store, bundle, &baked.files, error))
            return false;
    }
    return (*snapshot = local_snapshot(bundle, host)) ||
           fail(error, "the new snapshot is not in the store");
}
