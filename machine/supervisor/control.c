/* The operations that the supervisor answers itself. Each takes a JSON object and gives one. */
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/clock.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/files/loop.h"
#include "engine/qemu/checkpoint.h"
#include "machine/supervisor/state.h"

/* A pause on expiry that failed, as on a full disk, is tried again rather than lose the sandbox. */
#define PAUSE_RETRY_MS 30000

typedef bool control(struct supervisor *supervisor, json_t *request, json_t *reply,
                     struct error *error);

static void set_number(json_t *reply, const char *key, uint64_t number)
{
    json_object_set_new(reply, key, json_integer((json_int_t)number));
}

/* {in_use} keeps the sandbox from going idle, for a client that is about to use it. */
static bool answer_status(struct supervisor *supervisor, json_t *request, json_t *reply,
                          struct error *error)
{
    (void)error;
    supervisor->relay.was_used |= json_is_true(json_object_get(request, "in_use"));
    json_object_set_new(
        reply, "console",
        json_from_text(buffer_last_lines(&supervisor->console_tail, CONSOLE_LINES_SHOWN)));
    const struct engine_plan *plan = &supervisor->launch->engine;
    set_number(reply, "supervisor_pid", (uint64_t)getpid());
    set_number(reply, "monitor_pid", (uint64_t)supervisor->engine.pid);
    set_number(reply, "monitor_uid", supervisor->engine.uid);
    json_object_set_new(reply, "held", json_from_text(supervisor->held));
    const char *why_unprimed = plan->primed >= 0 && !supervisor->engine.primed
                                   ? "its saved process did not start"
                                   : supervisor->launch->why_unprimed;
    json_object_set_new(reply, "why_unprimed", json_from_text(why_unprimed));
    set_number(reply, "timer_hz", supervisor->timer_hz);
    set_number(reply, "monitor_started", supervisor->engine.started);
    set_number(reply, "machine_ran", supervisor->machine_ran);
    set_number(reply, "agent_answered", supervisor->agent_answered);
    return true;
}

static bool save_devices(struct supervisor *supervisor, struct error *error)
{
    auto_buffer struct buffer devices = {0};
    return engine_save(&supervisor->engine, &devices, error) &&
           (write_all(supervisor->launch->saved, devices.data, devices.size) ||
            fail_errno(error, "cannot write the device state"));
}

/* A guest that spoke on the network was turned away, and would remember that in every sandbox. */
static bool save_primed(struct supervisor *supervisor, struct error *error)
{
    struct engine *engine = &supervisor->engine;
    if (!engine_prime(engine, &supervisor->launch->engine, supervisor->launch->saved, error))
        return false;
    return (engine->network >= 0 && recv(engine->network, &(char){0}, 1, MSG_DONTWAIT) <= 0) ||
           fail(error, "the sandbox used its network while it was rehearsed");
}

/* {primed} saves the whole monitor, and not only the state of its devices. */
static bool answer_stop(struct supervisor *supervisor, json_t *request, json_t *reply,
                        struct error *error)
{
    (void)reply;
    if (!(json_is_true(json_object_get(request, "primed")) ? save_primed(supervisor, error)
                                                           : save_devices(supervisor, error)))
        return false;
    struct error farewell = {0};
    error_set(&farewell, ERROR_FAILURE, "the sandbox was stopped");
    machine_end(supervisor, &farewell);
    return true;
}

static bool answer_detach(struct supervisor *supervisor, json_t *request, json_t *reply,
                          struct error *error)
{
    (void)request;
    (void)reply;
    return life_detach(supervisor, error);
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
    struct record saved = life_record_of_checkpoint(supervisor, with_memory);
    json_object_set_new(reply, "record", record_to_json(&saved));
    return checkpoint_write(&supervisor->engine, &supervisor->launch->engine,
                            with_memory ? CHECKPOINT_MEMORY : 0, folder, error);
}

/* {memory} may be false. */
static bool answer_pause(struct supervisor *supervisor, json_t *request, json_t *reply,
                         struct error *error)
{
    (void)reply;
    return life_pause(supervisor, !json_is_false(json_object_get(request, "memory")), error);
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

/* {host, guest} gives {host}. A host port of 0 is any that is free. */
static bool answer_forward(struct supervisor *supervisor, json_t *request, json_t *reply,
                           struct error *error)
{
    int wanted = 0;
    int guest = 0;
    if (!json_take_apart(request, "the request", error, "{si si}", "host", &wanted, "guest",
                         &guest))
        return false;
    uint16_t host = (uint16_t)wanted;
    if (!forward_add(supervisor, &host, (uint16_t)guest, error))
        return false;
    set_number(reply, "host", host);
    if (supervisor->listener < 0)
        return true;
    forwards_record(supervisor);
    return record_save(supervisor->record, error);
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
    return (at_least && supervisor->deadline_ms >= monotonic_ms() + (uint64_t)timeout_ms) ||
           life_set_timeout(supervisor, (uint64_t)timeout_ms, error);
}

/* As record_change_network() takes it. */
static bool answer_set_network(struct supervisor *supervisor, json_t *request, json_t *reply,
                               struct error *error)
{
    (void)reply;
    return record_change_network(supervisor->record, request, error) &&
           machine_change_network(supervisor, error);
}

static const struct control_operation {
    enum operation operation;
    control *answer;
    enum phase phase; /* PHASE_STARTING is any */
    bool needs_record;
} controls[] = {
    {OPERATION_STATUS, answer_status, PHASE_RUNNING},
    {OPERATION_STOP, answer_stop, PHASE_FROZEN},
    {OPERATION_FORWARD, answer_forward, PHASE_STARTING},
    {OPERATION_DETACH, answer_detach, PHASE_RUNNING, true},
    {OPERATION_CHECKPOINT, answer_checkpoint, PHASE_FROZEN, true},
    {OPERATION_PAUSE, answer_pause, PHASE_FROZEN, true},
    {OPERATION_KILL, answer_kill, PHASE_STARTING, true},
    {OPERATION_SET_TIMEOUT, answer_set_timeout, PHASE_RUNNING, true},
    {OPERATION_SET_NETWORK, answer_set_network, PHASE_STARTING, true},
};

static bool freeze_has_stalled(const struct supervisor *supervisor)
{
    return supervisor->phase == PHASE_FREEZING &&
           (supervisor->held || loop_due(supervisor->phase_deadline_ms));
}

/* NULL unless the client waits for an operation that this supervisor can do. */
static const struct control_operation *operation_of(const struct supervisor *supervisor,
                                                    const struct client *client)
{
    uint64_t wanted = field_number(fields_of(&client->request), FIELD_OPERATION, 0);
    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        if (controls[i].operation == wanted && (supervisor->record || !controls[i].needs_record))
            return &controls[i];
    }
    return NULL;
}

static bool answer(struct supervisor *supervisor, struct client *client, struct error *error)
{
    struct reader fields = fields_of(&client->request);
    const struct control_operation *found = operation_of(supervisor, client);
    if (!found)
        return fail(error, "this sandbox's supervisor cannot do that");
    /* A bake or a build step has nothing else to do, and waits for the disk. */
    if (found->phase == PHASE_FROZEN && supervisor->held && supervisor->record) {
        error_set(error, ERROR_FAILURE, "%s", supervisor->held);
        return fail_hint(error, "make room on the disk that holds the store, and try again");
    }
    if (found->phase == PHASE_FROZEN && !supervisor->held && freeze_has_stalled(supervisor))
        return fail(error, "the sandbox does not get ready to be saved, so it goes on running");
    if (found->phase != PHASE_STARTING && found->phase != supervisor->phase)
        return true;

    const char *text = field_text(fields, FIELD_TEXT);
    json_auto_t *request = NULL;
    json_auto_t *reply = json_object();
    if ((text && !json_parse(text, strlen(text), "the request", &request, error)) ||
        !found->answer(supervisor, request, reply, error))
        return false;
    auto_free char *reply_text = json_canonical(reply);
    auto_buffer struct buffer result = {0};
    fields_add_text(&result, FIELD_TEXT, reply_text);
    client_finish(client, &result);
    return true;
}

/* Before anything is answered, so that nobody is told that it runs while a pause waits. */
static void freeze_if_wanted(struct supervisor *supervisor, bool for_itself)
{
    bool wanted = for_itself;
    for (struct client *client = supervisor->relay.clients; client; client = client->next) {
        const struct control_operation *found = operation_of(supervisor, client);
        wanted |= found && found->phase == PHASE_FROZEN;
    }
    if (wanted && supervisor->phase == PHASE_RUNNING && !supervisor->held)
        machine_freeze(supervisor);
}

static void pause_unasked(struct supervisor *supervisor, bool has_expired)
{
    auto_error struct error error = {0};
    if (life_pause(supervisor, !has_expired || !supervisor->record->expiry_drops_memory, &error))
        return;
    supervisor->retry_pause_ms = monotonic_ms() + PAUSE_RETRY_MS;
}

/* Only a client whose operation never began may be told ERROR_NOT_RUNNING. */
static void turn_away(struct supervisor *supervisor)
{
    for (struct client *client = supervisor->relay.clients; client; client = client->next) {
        struct error farewell = supervisor->farewell;
        if (client->stream != 0)
            farewell = (struct error){.message = farewell.message};
        if (!client->finished)
            client_fail(client, &farewell);
    }
}

void control_advance(struct supervisor *supervisor)
{
    bool stalled = freeze_has_stalled(supervisor);
    bool may_pause = supervisor->retry_pause_ms == 0 || loop_due(supervisor->retry_pause_ms);
    bool expired = life_has_expired(supervisor);
    if (expired && !supervisor->record->pause_on_expiry)
        life_kill(supervisor, "its time ran out");
    bool pauses = may_pause && supervisor->listener >= 0 && (expired || supervisor->must_end);
    freeze_if_wanted(supervisor, pauses);
    for (struct client *client = supervisor->relay.clients;
         client && supervisor->phase != PHASE_DOWN; client = client->next) {
        auto_error struct error error = {0};
        if (client_asks_supervisor(client) && !answer(supervisor, client, &error))
            client_fail(client, &error);
    }
    if (stalled && !supervisor->held)
        supervisor->retry_pause_ms = monotonic_ms() + PAUSE_RETRY_MS;
    if (pauses && supervisor->phase == PHASE_FROZEN)
        pause_unasked(supervisor, expired);
    if (supervisor->phase == PHASE_FROZEN || (stalled && supervisor->phase == PHASE_FREEZING))
        machine_thaw(supervisor);
    if (supervisor->phase == PHASE_DOWN)
        turn_away(supervisor);
}
