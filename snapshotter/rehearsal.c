#include "snapshotter/rehearsal.h"

#include "agent/protocol/copies.h"
#include "common/process/spawn.h"
#include "machine/client/command.h"
#include "machine/client/files.h"
#include "machine/launch.h"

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

static bool run_all(const struct sandbox *sandbox, const struct settings *settings,
                    struct error *error)
{
    for (size_t i = 1; i < COUNT_OF(rehearsed); i++) {
        if (!run_rehearsed(sandbox, rehearsed[i], error))
            return false;
    }
    auto_buffer struct buffer contents = {0};
    auto_error struct error ignored = {0};
    files_read(&(struct remote_file){sandbox, "/etc/hostname"}, KIB, &contents, &ignored);
    return run_own(sandbox, &settings->rehearse, error) &&
           sandbox_control(sandbox, OPERATION_STOP, NULL, NULL, error);
}

bool rehearse(const struct origin *origin, struct guest *guest, bool whole, struct error *error)
{
    auto_launch struct launch launch = launch_new(origin);
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    sandbox.patience_ms = PATIENCE_MS;
    return launch_start_guest(&launch, guest, &sandbox, error) &&
           sandbox_control(&sandbox, OPERATION_STATUS, NULL, NULL, error) &&
           run_rehearsed(&sandbox, rehearsed[0], error) &&
           (!whole || run_all(&sandbox, &origin->bundle.portable.settings, error));
}
