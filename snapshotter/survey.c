#include "snapshotter/survey.h"

#include <fcntl.h>
#include <string.h>

#include "bundle/format/working_set.h"
#include "common/files/fd.h"
#include "common/files/io.h"
#include "engine/qemu/pages.h"
#include "machine/client/command.h"
#include "machine/launch.h"

/* A command has met most of its pages by then, and may be waiting for the network it lacks. */
#define COMMAND_TIMEOUT_MS 30000

struct survey {
    struct launch launch;
    struct sandbox sandbox;
    struct engine monitor; /* only its process and its user */
    size_t piece_count;
    bool *noted;
    struct buffer set;
};

static void survey_clear(struct survey *survey)
{
    sandbox_close(&survey->sandbox);
    launch_close(&survey->launch);
    free(survey->noted);
    buffer_clear(&survey->set);
}

static bool restore(struct store *store, const struct bundle *bundle,
                    const struct snapshot_files *files, struct survey *survey, struct error *error)
{
    const struct settings *settings = &bundle->portable.settings;
    struct launch *launch = &survey->launch;
    struct engine_plan *plan = &launch->engine;
    launch_as_template(launch, settings);
    if (!launch_add_disk(store, bundle, launch, error))
        return false;
    int *changes = &plan->disks[plan->disk_count++];
    if ((*changes = reopen(files->disk_changes, O_RDONLY)) < 0 ||
        (plan->devices = reopen(files->devices, O_RDONLY)) < 0 ||
        (plan->memory = reopen(files->memory, O_RDONLY)) < 0)
        return fail_errno(error, "cannot open the new snapshot");

    json_auto_t *status = NULL;
    if (!launch_start(store, launch, &survey->sandbox, error) ||
        !sandbox_control(&survey->sandbox, OPERATION_STATUS, NULL, &status, error))
        return false;
    survey->monitor.pid = (pid_t)json_integer_value(json_object_get(status, "monitor_pid"));
    survey->monitor.uid = (uid_t)json_integer_value(json_object_get(status, "monitor_uid"));
    return true;
}

static bool try_commands(const struct sandbox *sandbox, const struct list *commands, size_t count,
                         struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        auto_capture struct capture capture = {0};
        auto_outcome struct outcome outcome = {0};
        struct command command = {.argv = &commands[i], .timeout_ms = COMMAND_TIMEOUT_MS};
        if (commands[i].count > 0 && !command_capture(sandbox, &command, &capture, &outcome, error))
            return false;
    }
    return true;
}

/* Zeros are not stored, so there is nothing to read for them. */
static bool holds_data(int memory, size_t piece)
{
    static const char zeros[WORKING_SET_PIECE];
    char bytes[WORKING_SET_PIECE];
    return read_exactly_at(memory, bytes, sizeof bytes, piece * sizeof bytes) &&
           memcmp(bytes, zeros, sizeof bytes) != 0;
}

static bool note_new_pieces(struct survey *survey, struct error *error)
{
    const struct engine_plan *plan = &survey->launch.engine;
    auto_free bool *wanted = allocate_array(survey->piece_count, sizeof *wanted);
    if (!pages_find_touched(&survey->monitor, plan, WORKING_SET_PIECE, wanted, error))
        return false;
    for (size_t i = 0; i < survey->piece_count; i++) {
        wanted[i] = wanted[i] && !survey->noted[i] && holds_data(plan->memory, i);
        survey->noted[i] |= wanted[i];
    }
    working_set_add(&survey->set, wanted, survey->piece_count);
    return true;
}

static bool watch(const struct settings *settings, struct survey *survey, struct error *error)
{
    const struct sandbox *sandbox = &survey->sandbox;
    return try_commands(sandbox, &settings->on_restore, 1, error) &&
           run_usual_commands(sandbox, error) && note_new_pieces(survey, error) &&
           try_commands(sandbox, settings->warm, settings->warm_count, error) &&
           note_new_pieces(survey, error);
}

void survey_working_set(struct store *store, const struct bundle *bundle, const struct host *host,
                        struct baked *baked)
{
    const struct settings *settings = &bundle->portable.settings;
    auto_task struct task *task = task_begin("noting the memory that a restore needs");
    size_t piece_count = round_up(settings->machine.memory, WORKING_SET_PIECE) / WORKING_SET_PIECE;
    CLEANUP(survey_clear)
    struct survey survey = {.launch = launch_new(host, &settings->machine),
                            .sandbox = SANDBOX_INIT,
                            .piece_count = piece_count,
                            .noted = allocate_array(piece_count, sizeof(bool))};
    auto_error struct error error = {0};
    if (!restore(store, bundle, &baked->files, &survey, &error) ||
        !watch(settings, &survey, &error))
        progress_note("less of the snapshot will be read ahead: %s", error.message);
    if (survey.set.size > 0)
        baked->files.working_set = buffer_take_text(&survey.set);
    task_succeed(task);
}
