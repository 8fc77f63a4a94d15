/* The operations that the supervisor answers itself. */
#include <string.h>

#include "common/base/text.h"
#include "common/files/loop.h"
#include "machine/supervisor/state.h"

static void set_number(json_t *reply, const char *key, uint64_t number)
{
    json_object_set_new(reply, key, json_integer((json_int_t)number));
}

static void add_usage(struct guest *guest, bool with_disk, json_t *reply)
{
    struct guest_usage usage;
    guest->engine->usage(guest, with_disk, &usage);
    set_number(reply, "cpu_ms", usage.cpu_ms);
    set_number(reply, "host_memory", usage.host_memory);
    set_number(reply, "memory_used", usage.memory_used);
    if (with_disk) {
        set_number(reply, "disk_used", usage.disk_used);
        set_number(reply, "disk_total", usage.disk_total);
    }
}

/*
 * {in_use} keeps the sandbox from going idle, for a client that is about to use it. {usage} and
 * {disk} add the figures that only its engine knows, if there are any.
 */
static bool answer_status(struct supervisor *supervisor, json_t *request, json_t *reply,
                          struct error *error)
{
    (void)error;
    supervisor->relay.was_used |= json_is_true(json_object_get(request, "in_use"));
    json_object_set_new(
        reply, "console",
        json_from_text(buffer_last_lines(&supervisor->console_tail, CONSOLE_LINES_SHOWN)));
    set_number(reply, "supervisor_pid", (uint64_t)getpid());
    set_number(reply, "monitor_pid", (uint64_t)supervisor->guest->pid);
    set_number(reply, "monitor_uid", supervisor->guest->uid);
    json_object_set_new(reply, "services", services_describe(supervisor));
    json_object_set_new(reply, "held", json_from_text(supervisor->held));
    json_object_set_new(reply, "remark", json_from_text(supervisor->guest->remark));
    set_number(reply, "timer_hz", supervisor->timer_hz);
    set_number(reply, "monitor_started", supervisor->guest->started);
    set_number(reply, "machine_ran", supervisor->machine_ran);
    set_number(reply, "agent_answered", supervisor->agent_answered);
    if (supervisor->guest->engine->usage && json_is_true(json_object_get(request, "usage")))
        add_usage(supervisor->guest, json_is_true(json_object_get(request, "disk")), reply);
    return true;
}

static bool answer_stop(struct supervisor *supervisor, json_t *request, json_t *reply,
                        struct error *error)
{
    (void)request;
    (void)reply;
    if (!machine_save(supervisor, -1, 0, error))
        return false;
    struct error farewell = {0};
    error_set(&farewell, ERROR_FAILURE, "the sandbox was stopped");
    machine_end(supervisor, &farewell);
    return true;
}

static bool is_told_to_stay(const struct client *client)
{
    return field_number(fields_of(&client->request), FIELD_OPERATION, 0) == OPERATION_STAY;
}

static const struct control_operation controls[] = {
    {OPERATION_STATUS, answer_status, PHASE_RUNNING},
    {OPERATION_STOP, answer_stop, PHASE_FROZEN},
    {OPERATION_FORWARD, answer_forward, PHASE_STARTING},
    {OPERATION_KEEP_SERVICES, answer_keep_services, PHASE_RUNNING},
    {OPERATION_RESTART, answer_restart, PHASE_RUNNING},
    {0},
};

bool freeze_has_stalled(const struct supervisor *supervisor)
{
    return supervisor->phase == PHASE_FREEZING &&
           (supervisor->held || loop_due(supervisor->phase_deadline_ms));
}

/* NULL unless the client waits for an operation that this supervisor can do. */
static const struct control_operation *operation_of(const struct supervisor *supervisor,
                                                    const struct client *client)
{
    uint64_t wanted = field_number(fields_of(&client->request), FIELD_OPERATION, 0);
    const struct keeper *keeper = supervisor->plan.keeper;
    const struct control_operation *tables[] = {keeper ? keeper->operations : controls, controls};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const struct control_operation *row = tables[i]; row->answer; row++) {
            if (row->operation == wanted)
                return row;
        }
    }
    return NULL;
}

static bool answer(struct supervisor *supervisor, struct client *client, struct error *error)
{
    struct reader fields = fields_of(&client->request);
    const struct control_operation *found = operation_of(supervisor, client);
    if (!found)
        return fail(error, "this sandbox's supervisor cannot do that");
    /*
     * Only a write that is refused now fails it: another hold is about to end, as a bundle is
     * completed before a save. A bake or a build step has nothing else to do, and always waits.
     */
    if (found->phase == PHASE_FROZEN && supervisor->held && supervisor->guest->disk_fault &&
        supervisor->plan.keeper) {
        error_set(error, ERROR_FAILURE, "%s", supervisor->held);
        return fail_hint(error, "make room on the disk that holds the store, and try again");
    }
    if (found->phase == PHASE_FROZEN && !supervisor->held && freeze_has_stalled(supervisor)) {
        error_set(error, ERROR_FAILURE,
                  "the sandbox does not get ready to be saved, so it goes on running");
        error->code = ETIME;
        return false;
    }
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
    const struct keeper *keeper = supervisor->plan.keeper;
    freeze_if_wanted(supervisor, keeper && keeper->prepare(supervisor));
    bool stays = false;
    for (struct client *client = supervisor->relay.clients;
         client && supervisor->phase != PHASE_DOWN; client = client->next) {
        auto_error struct error error = {0};
        if (is_told_to_stay(client))
            stays = true;
        else if (client_asks_supervisor(client) && !answer(supervisor, client, &error))
            client_fail(client, &error);
    }
    if (keeper)
        keeper->advance(supervisor);
    if ((supervisor->phase == PHASE_FROZEN && !stays) ||
        (stalled && supervisor->phase == PHASE_FREEZING))
        machine_thaw(supervisor);
    if (supervisor->phase == PHASE_DOWN)
        turn_away(supervisor);
}
