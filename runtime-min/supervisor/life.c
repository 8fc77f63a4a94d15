/* The life of a sandbox that lasts: being on its own, expiring, pausing and ending. */
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "runtime-min/supervisor/checkpoint.h"
#include "runtime-min/supervisor/state.h"
#include "runtime-min/wire/loop.h"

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

/* Also what a pause that was killed half-way left behind. */
static void remove_other_pauses(const struct record *record)
{
    auto_free char *current = checkpoint_name(record->generation);
    auto_list struct list names = {0};
    auto_error struct error ignored = {0};
    folder_list(record->folder, ".", &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        if (text_starts_with(names.items[i], "pause-") && !text_equal(names.items[i], current))
            tree_remove(record->folder, names.items[i], &ignored);
    }
}

static bool write_pause(struct supervisor *supervisor, uint64_t generation, struct error *error)
{
    int sandbox = supervisor->record->folder;
    auto_free char *name = checkpoint_name(generation);
    if (!tree_remove(sandbox, name, error) || !folder_make(sandbox, name, 0700, error))
        return false;
    auto_close int folder = openat(sandbox, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return checkpoint_write(&supervisor->engine, &supervisor->launch->engine, true, folder,
                            error) &&
           checkpoint_sync(folder, error);
}

bool life_pause(struct supervisor *supervisor, struct error *error)
{
    /* The last pause stays whole until the record, written last, names the new one. */
    struct record *record = supervisor->record;
    struct record paused = *record;
    paused.state = SANDBOX_PAUSED;
    paused.generation++;
    paused.paused_ms = unix_ms();
    paused.profile = supervisor->launch->engine.host->profile;
    paused.deadline_ms = 0;
    paused.remaining_ms =
        supervisor->deadline_ms - smaller(supervisor->deadline_ms, monotonic_ms());
    if (!write_pause(supervisor, paused.generation, error) || !record_save(&paused, error)) {
        /* A save can fail after its rename, and then the new pause is the one that is named. */
        auto_error struct error ignored = {0};
        if (record_names_generation(record, record->generation) || record_save(record, &ignored))
            remove_other_pauses(record);
        log_note(&supervisor->console_log, "could not pause: %s", error->message);
        return fail_context(error, "cannot pause, so the sandbox goes on running");
    }
    remove_other_pauses(&paused);
    log_note(&supervisor->console_log, "paused");
    struct error farewell = {0};
    error_set(&farewell, ERROR_FAILURE, "the sandbox was paused");
    farewell.code = EAGAIN;
    machine_end(supervisor, &farewell);
    return true;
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
    if (supervisor->retry_pause_ms > 0 && !loop_due(supervisor->retry_pause_ms))
        return false;
    uint64_t idle_ms = supervisor->record->idle_ms;
    return loop_due(supervisor->deadline_ms) ||
           (idle_ms > 0 && loop_due(supervisor->last_used_ms + idle_ms));
}
