/* The operations that only a lasting sandbox's supervisor answers. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/clock.h"
#include "common/base/hex.h"
#include "common/files/fd.h"
#include "sandboxes/life.h"

/* Makes the record name the ports that are really forwarded. */
static void record_forwards(const struct supervisor *supervisor)
{
    struct list *ports = &life_of(supervisor)->record->ports;
    list_clear(ports);
    for (size_t i = 0; i < supervisor->forward_count; i++)
        list_add_format(ports, "%u:%u", supervisor->forwards[i].host_port,
                        supervisor->forwards[i].guest_port);
}

static bool answer_detach(struct supervisor *supervisor, json_t *request, json_t *reply,
                          struct error *error)
{
    (void)request;
    (void)reply;
    struct life *life = life_of(supervisor);
    struct record *record = life->record;
    struct sockaddr_un address = socket_address_in(record->folder, SUPERVISOR_SOCKET);
    unlinkat(record->folder, SUPERVISOR_SOCKET, 0);
    auto_close int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return fail_errno(error, "cannot make the sandbox's socket");

    record_forwards(supervisor);
    enum sandbox_state before = record->state;
    life_set_deadline(life, record->remaining_ms > 0 ? record->remaining_ms : record->timeout_ms);
    record->state = SANDBOX_RUNNING;
    free(take_pointer(record->reason));
    if (!record_save(record, error)) {
        record->state = before;
        return false;
    }
    supervisor->listener = take_fd(&listener);
    life->last_used_ms = monotonic_ms();
    services_keep(supervisor);
    /* The starter's working folder may be on a disk that someone wants to unmount. */
    return chdir("/") == 0 || fail_errno(error, "cannot leave the working folder");
}

/* {folder, memory} gives {record}. The folder is in hexadecimal, as a path need not be UTF-8. */
static bool answer_checkpoint(struct supervisor *supervisor, json_t *request, json_t *reply,
                              struct error *error)
{
    const char *hex = NULL;
    int with_memory = true;
    if (!json_take_apart(request, "the request", error, "{ss sb}", "folder", &hex, "memory",
                         &with_memory))
        return false;
    auto_free char *path = allocate(strlen(hex) / 2 + 1);
    hex_decode(hex, path, strlen(hex) / 2);
    auto_close int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return fail_errno(error, "cannot open %s", path);
    struct record saved = life_record_of_save(life_of(supervisor), with_memory);
    json_object_set_new(reply, "record", record_to_json(&saved));
    return (!with_memory || machine_check_mounts(supervisor, error)) &&
           machine_save(supervisor, folder, with_memory ? SAVE_MEMORY : 0, error);
}

/* {memory} may be false, and {insists} true. */
static bool answer_pause(struct supervisor *supervisor, json_t *request, json_t *reply,
                         struct error *error)
{
    (void)reply;
    bool with_memory = !json_is_false(json_object_get(request, "memory"));
    return (!with_memory || json_is_true(json_object_get(request, "insists")) ||
            machine_check_mounts(supervisor, error)) &&
           life_pause(supervisor, with_memory, error);
}

static bool answer_kill(struct supervisor *supervisor, json_t *request, json_t *reply,
                        struct error *error)
{
    (void)request;
    (void)reply;
    (void)error;
    life_kill(supervisor, "it was killed");
    return true;
}

/* {timeout_ms}, counted from now. With {at_least}, a later deadline stays. */
static bool answer_set_timeout(struct supervisor *supervisor, json_t *request, json_t *reply,
                               struct error *error)
{
    (void)reply;
    json_int_t timeout_ms = 0;
    int at_least = false;
    if (!json_take_apart(request, "the request", error, "{sI s?b}", "timeout_ms", &timeout_ms,
                         "at_least", &at_least))
        return false;
    struct life *life = life_of(supervisor);
    if (at_least && life->deadline_ms >= monotonic_ms() + (uint64_t)timeout_ms)
        return true;
    life->record->timeout_ms = (uint64_t)timeout_ms;
    life_set_deadline(life, (uint64_t)timeout_ms);
    return record_save(life->record, error);
}

/* As record_change_network() takes it. */
static bool answer_set_network(struct supervisor *supervisor, json_t *request, json_t *reply,
                               struct error *error)
{
    (void)reply;
    struct record *record = life_of(supervisor)->record;
    if (!record_change_network(record, request, error))
        return false;
    supervisor->plan.network.setting = &record->network;
    supervisor->plan.network.trusted = record->network_source == NETWORK_TRUSTED;
    supervisor->plan.network.secrets = record->secrets;
    return !json_object_get(request, "network") || machine_change_network(supervisor, error);
}

static bool answer_lasting_forward(struct supervisor *supervisor, json_t *request, json_t *reply,
                                   struct error *error)
{
    if (!answer_forward(supervisor, request, reply, error))
        return false;
    if (supervisor->listener < 0)
        return true;
    record_forwards(supervisor);
    return record_save(life_of(supervisor)->record, error);
}

const struct control_operation life_operations[] = {
    {OPERATION_DETACH, answer_detach, PHASE_RUNNING},
    {OPERATION_CHECKPOINT, answer_checkpoint, PHASE_FROZEN},
    {OPERATION_PAUSE, answer_pause, PHASE_FROZEN},
    {OPERATION_KILL, answer_kill, PHASE_STARTING},
    {OPERATION_FORWARD, answer_lasting_forward, PHASE_STARTING},
    {OPERATION_SET_TIMEOUT, answer_set_timeout, PHASE_RUNNING},
    {OPERATION_SET_NETWORK, answer_set_network, PHASE_STARTING},
    {0},
};
