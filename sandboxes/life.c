/* The life of a sandbox that lasts: being on its own, expiring, pausing and ending. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "common/files/loop.h"
#include "common/process/helper.h"
#include "common/process/subprocess.h"
#include "engine/qemu/checkpoint.h"
#include "machine/supervisor/state.h"
#include "sandboxes/live_disk.h"

static void set_deadline(struct supervisor *supervisor, uint64_t remaining_ms)
{
    supervisor->deadline_ms = remaining_ms > 0 ? monotonic_ms() + remaining_ms : 0;
    supervisor->record->deadline_ms = remaining_ms > 0 ? unix_ms() + remaining_ms : 0;
    supervisor->record->remaining_ms = 0;
}

static void follow_start(struct supervisor *supervisor)
{
    auto_buffer struct buffer request = {0};
    fields_add_number(&request, FIELD_OPERATION, OPERATION_ATTACH);
    fields_add_number(&request, FIELD_TOKEN, START_TOKEN);
    fields_add_number(&request, FIELD_FLAGS, PROCESS_UNREAD);
    relay_add_log(&supervisor->relay, &request, &supervisor->start_log);
}

bool life_detach(struct supervisor *supervisor, struct error *error)
{
    struct record *record = supervisor->record;
    struct sockaddr_un address = record_socket_address(record);
    unlinkat(record->folder, RECORD_SOCKET, 0);
    auto_close int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return fail_errno(error, "cannot make the sandbox's socket");

    forwards_record(supervisor);
    enum sandbox_state before = record->state;
    set_deadline(supervisor, record->remaining_ms > 0 ? record->remaining_ms : record->timeout_ms);
    record->state = SANDBOX_RUNNING;
    free(take_pointer(record->reason));
    if (!record_save(record, error)) {
        record->state = before;
        return false;
    }
    supervisor->listener = take_fd(&listener);
    supervisor->last_used_ms = monotonic_ms();
    if (supervisor->launch->has_start)
        follow_start(supervisor);
    /* The starter's working folder may be on a disk that someone wants to unmount. */
    return chdir("/") == 0 || fail_errno(error, "cannot leave the working folder");
}

bool life_set_timeout(struct supervisor *supervisor, uint64_t timeout_ms, struct error *error)
{
    supervisor->record->timeout_ms = timeout_ms;
    set_deadline(supervisor, timeout_ms);
    return record_save(supervisor->record, error);
}

static uint64_t time_left_ms(const struct supervisor *supervisor)
{
    return supervisor->deadline_ms - smaller(supervisor->deadline_ms, monotonic_ms());
}

struct record life_record_of_checkpoint(const struct supervisor *supervisor, bool with_memory)
{
    const struct engine_plan *plan = &supervisor->launch->engine;
    struct record saved = *supervisor->record;
    saved.profile = with_memory ? plan->host->profile : (struct list){0};
    if (plan->devices < 0)
        saved.snapshot = NULL;
    return saved;
}

static bool write_pause(struct supervisor *supervisor, uint64_t generation, bool with_memory,
                        struct error *error)
{
    int sandbox = supervisor->record->folder;
    auto_free char *name = checkpoint_name(generation);
    if (!tree_remove(sandbox, name, error) || !folder_make(sandbox, name, 0700, error))
        return false;
    auto_close int folder = openat(sandbox, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return checkpoint_write(&supervisor->engine, &supervisor->launch->engine,
                            CHECKPOINT_LAST | (with_memory ? CHECKPOINT_MEMORY : 0), folder,
                            error) &&
           checkpoint_sync(folder, error);
}

bool life_pause(struct supervisor *supervisor, bool with_memory, struct error *error)
{
    /* The last pause and the live disk stay whole until the record, written last, names the new. */
    struct record paused = life_record_of_checkpoint(supervisor, with_memory);
    paused.state = SANDBOX_PAUSED;
    paused.generation++;
    paused.paused_ms = unix_ms();
    paused.deadline_ms = 0;
    paused.remaining_ms = time_left_ms(supervisor);
    bool durable = write_pause(supervisor, paused.generation, with_memory, error) &&
                   record_save(&paused, error);
    /* A save can fail after its rename. Then either record may be found later, so both stay true.
     */
    if (!durable && !record_names_generation(&paused, paused.generation)) {
        remove_other_generations(supervisor->record);
        log_note(&supervisor->console_log, "could not pause: %s", error->message);
        return fail_context(error, "cannot pause, so the sandbox goes on running");
    }
    if (durable)
        remove_other_generations(&paused);
    log_note(&supervisor->console_log, "paused");
    struct error farewell = {0};
    error_set(&farewell, ERROR_NOT_RUNNING, "the sandbox was paused");
    machine_end(supervisor, &farewell);
    return durable || fail_context(error, "the sandbox is paused, but a power cut could undo that");
}

void life_note_reboot(struct supervisor *supervisor, struct error *farewell)
{
    struct record *record = supervisor->record;
    record->state = SANDBOX_REBOOTING;
    /* A guest must not win time by it. */
    record->remaining_ms = supervisor->deadline_ms > 0 ? larger(time_left_ms(supervisor), 1) : 0;
    supervisor->reboots = record_save(record, farewell) && !supervisor->must_end;
    log_note(&supervisor->console_log, "rebooting");
    error_set(farewell, ERROR_NOT_RUNNING, "the sandbox is rebooting");
}

void life_reboot(struct supervisor *supervisor)
{
    const struct record *record = supervisor->record;
    auto_free char *sandboxes = link_read(AT_FDCWD, fd_path(record->sandboxes).text);
    auto_free char *store = path_parent(sandboxes ? sandboxes : "");
    auto_free char *order = text_format("{\"reboot\":\"%s\"}", record->id);
    auto_free char *program = NULL;
    auto_list struct list argv = {0};
    auto_list struct list env = {0};
    auto_error struct error ignored = {0};
    /* After a failure here, its next use boots it. */
    if (!helper_find("hardtack-start", &program, &ignored))
        return;
    list_add(&argv, program);
    pairs_set(&env, "HARDTACK_HOME", store);
    subprocess_run(
        &(struct subprocess){&argv, &env, .input = &(struct buffer){order, strlen(order)}},
        &ignored);
}

void life_kill(struct supervisor *supervisor, const char *reason)
{
    struct error farewell = {0};
    if (supervisor->record->lock >= 0)
        record_remove(supervisor->record, &farewell);
    error_set(&farewell, ERROR_FAILURE, "the sandbox was ended: %s", reason);
    machine_end(supervisor, &farewell);
}

bool life_has_expired(struct supervisor *supervisor)
{
    if (supervisor->listener < 0)
        return false;
    if (supervisor->relay.was_used)
        supervisor->last_used_ms = monotonic_ms();
    supervisor->relay.was_used = false;
    uint64_t idle_ms = supervisor->record->idle_ms;
    return loop_due(supervisor->deadline_ms) ||
           (idle_ms > 0 && loop_due(supervisor->last_used_ms + idle_ms));
}
