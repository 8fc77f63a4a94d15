#include "engine/qemu/prime.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "agent/protocol/copies.h"
#include "bundle/store/cache.h"
#include "common/base/text.h"
#include "common/process/spawn.h"
#include "engine/qemu/primed/primed.h"
#include "machine/client/command.h"
#include "machine/client/files.h"
#include "machine/launch.h"
#include "snapshotter/bake.h"

#define VARIABLE "HARDTACK_PRIME"
/* What stood in the way may have been a busy moment, or a debugger. */
#define RETRY_AFTER_SECONDS 3600
/* A first run waits for all this, so it is not left to take long. */
#define PATIENCE_MS 60000

/*
 * These change no file, and an image need not have them. Between them they go through what nearly
 * every command does: exec, the dynamic linker, fork, pipes, the disk, output and exit.
 */
static const char *const rehearsed[] = {
    "true",
    "/bin/sh,-c,read line; echo \"$(ls -l /etc/passwd | cat)\"; echo >&2",
    "/bin/bash,--norc,-c,:",
};

static bool run_rehearsed(const struct sandbox *sandbox, const char *words, struct error *error)
{
    auto_list struct list argv = {0};
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    list_add_split(&argv, words, ",");
    /* The template's own values could have them do anything. */
    auto_list struct list env = {0};
    list_add_each(&env, "PATH=" DEFAULT_PATH, "BASH_ENV=", "LD_PRELOAD=", "LD_AUDIT=", NULL);
    struct command command = {.argv = &argv, .env = &env, .timeout_ms = PATIENCE_MS};
    return command_capture(sandbox, &command, &capture, &outcome, error);
}

/* An agent that cannot keep the template's command apart from the sandbox does not get it. */
static bool run_own(const struct sandbox *sandbox, const struct list *argv, struct error *error)
{
    auto_buffer struct buffer folder = {0};
    auto_error struct error absent = {0};
    fields_add_text(&folder, FIELD_PATH, REHEARSAL_FOLDER);
    if (argv->count == 0 || !sandbox_ask(sandbox, OPERATION_EXISTS, &folder, NULL, &absent))
        return true;
    auto_list struct list env = {0};
    pairs_set(&env, REHEARSAL_VARIABLE, "1");
    struct command command = {.argv = argv, .env = &env, .timeout_ms = PATIENCE_MS};
    /* The kernel takes its namespaces down afterwards, and would do that in every sandbox. */
    return command_must_succeed(sandbox, &command, "the rehearse command", NULL, error) &&
           sandbox_ask(sandbox, OPERATION_SETTLE, NULL, NULL, error);
}

static bool start(const struct origin *origin, const struct snapshot *snapshot,
                  struct launch *launch, struct sandbox *sandbox, json_t **status,
                  struct error *error)
{
    const struct bundle *bundle = &origin->bundle;
    launch_as_template(launch, &bundle->portable.settings);
    sandbox->patience_ms = PATIENCE_MS;
    return launch_add_disk(origin->store, bundle, launch, error) &&
           launch_add_snapshot(origin->store, snapshot, launch, error) &&
           snapshot_open_memory(origin->store, bundle, snapshot, &launch->engine.memory, error) &&
           launch_start(origin->store, launch, sandbox, error) &&
           sandbox_control(sandbox, OPERATION_STATUS, NULL, status, error);
}

static bool rehearse(const struct origin *origin, const struct snapshot *snapshot, int *file,
                     struct error *error)
{
    const struct settings *settings = &origin->bundle.portable.settings;
    auto_launch struct launch launch = launch_new(&origin->host, &settings->machine);
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    if (!store_temporary_file(origin->store, &launch.saved, error) ||
        !start(origin, snapshot, &launch, &sandbox, NULL, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(rehearsed); i++) {
        if (!run_rehearsed(&sandbox, rehearsed[i], error))
            return false;
    }
    auto_buffer struct buffer contents = {0};
    auto_error struct error ignored = {0};
    files_read(&(struct remote_file){&sandbox, "/etc/hostname"}, KIB, &contents, &ignored);
    if (!run_own(&sandbox, &settings->rehearse, error) ||
        !sandbox_control(&sandbox, OPERATION_STOP, json_pack("{sb}", "primed", true), NULL, error))
        return false;
    *file = take_fd(&launch.saved);
    return true;
}

/* The script rests on what this host's kernel and C library do, so it is kept only if it works. */
static bool try_out(const struct origin *origin, const struct snapshot *snapshot, int file,
                    struct error *error)
{
    auto_launch struct launch launch =
        launch_new(&origin->host, &origin->bundle.portable.settings.machine);
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    json_auto_t *status = NULL;
    launch.engine.primed = fcntl(file, F_DUPFD_CLOEXEC, 0);
    return (launch.engine.primed >= 0 || fail_errno(error, "cannot open the saved monitor")) &&
           start(origin, snapshot, &launch, &sandbox, &status, error) &&
           (json_is_null(json_object_get(status, "why_unprimed")) ||
            fail(error, "the saved monitor does not start on this host")) &&
           run_rehearsed(&sandbox, rehearsed[0], error);
}

static bool make(const struct origin *origin, const struct snapshot *snapshot,
                 const struct engine_plan *plan, int *file, struct error *error)
{
    auto_error struct error obstacle = {0};
    if (rehearse(origin, snapshot, file, &obstacle) && try_out(origin, snapshot, *file, &obstacle))
        return true;
    close_fd(file);
    return store_temporary_file(origin->store, file, error) &&
           primed_write_refusal(plan, obstacle.message, *file, error);
}

static bool is_current(const struct engine_plan *plan, int file, struct error *refusal)
{
    struct stat status;
    error_clear(refusal);
    return file >= 0 && primed_is_current(plan, file, refusal) &&
           (!refusal->message ||
            (fstat(file, &status) == 0 && time(NULL) - status.st_mtime < RETRY_AFTER_SECONDS));
}

/* A result of true may still leave in `error` why this host did not prime the monitor. */
static bool find_or_make(const struct origin *origin, const struct snapshot *snapshot,
                         const struct engine_plan *plan, int *file, struct error *error)
{
    struct store *store = origin->store;
    const struct digest *key = &snapshot->digest;
    if (!cache_open(store, AREA_PRIMED, key, file, error))
        return false;
    if (is_current(plan, *file, error))
        return true;
    close_fd(file);

    /* Others do not wait for this: they start as if there were no such thing. */
    auto_close int lock = -1;
    if (!bake_lock(store, key, F_OFD_SETLK, &lock, error) ||
        !cache_open(store, AREA_PRIMED, key, file, error))
        return false;
    if (is_current(plan, *file, error))
        return true;
    close_fd(file);
    return make(origin, snapshot, plan, file, error) && cache_seal(store, *file, error) &&
           cache_forget(store, AREA_PRIMED, key, error) &&
           cache_publish(store, AREA_PRIMED, key, file, error) && is_current(plan, *file, error);
}

int prime_open(const struct origin *origin, const struct snapshot *snapshot,
               const struct engine_plan *plan, char **why)
{
    auto_close int file = -1;
    auto_error struct error error = {0};
    if (origin->host.kvm)
        return -1;
    if (text_equal(getenv(VARIABLE), "no"))
        error_set(&error, ERROR_FAILURE, VARIABLE " is no");
    else if (!snapshot->is_baked) /* Its processes would all take their next steps just once. */
        error_set(&error, ERROR_FAILURE,
                  "the snapshot is of a sandbox in use, or an early release's");
    else if (find_or_make(origin, snapshot, plan, &file, &error) && !error.message)
        return take_fd(&file);
    *why = text_copy(error.message);
    return -1;
}

void prime_note_absence(const json_t *status)
{
    const char *why = json_string_value(json_object_get(status, "why_unprimed"));
    if (why)
        progress_note("hardtack: restores are slower here, as the monitor is not primed: %s", why);
}
