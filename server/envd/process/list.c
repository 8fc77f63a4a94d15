#include "server/envd/process/list.h"

#include <string.h>

#include "common/base/text.h"
#include "server/envd/process/failure.h"
#include "server/envd/process/login.h"
#include "server/envd/process/service.h"
#include "server/http/members.h"

#define TAG_PREFIX "e2b:"
/* The agent lists no tag of this size. */
#define TAG_SIZE_MAX (16 * KIB)
/* A guest can go on listing for ever. This is room for a thousand commands of the largest size. */
#define LIST_SIZE_MAX (32 * MIB)

static char *tag_of(json_t *facts)
{
    auto_free char *text = json_canonical(facts);
    char *tag = text_format(TAG_PREFIX "%s", text);
    if (strlen(tag) >= TAG_SIZE_MAX)
        free(take_pointer(tag));
    return tag;
}

bool process_make_tag(const char *tag, const char *cwd, json_t *envs, char **result,
                      struct error *error)
{
    json_auto_t *facts = json_pack("{ss* ss* sO*}", "tag", tag, "cwd", cwd, "envs", envs);
    *result = tag_of(facts);
    if (*result)
        return true;
    json_object_del(facts, "envs");
    *result = tag_of(facts);
    return *result ||
           fail_as(error, ERROR_USAGE, "the tag and cwd must together be shorter than 16 KiB");
}

/* The guest has had the tag, so its members are read with the care of a request's. */
json_t *process_to_json(struct reader fields)
{
    const char *tag = field_text(fields, FIELD_TAG);
    const char *text = tag ? text_after(tag, TAG_PREFIX) : NULL;
    json_auto_t *facts = text ? json_loads(text, 0, NULL) : NULL;
    const char *name = NULL;
    const char *cwd = NULL;
    auto_list struct list env = {0};
    auto_error struct error ignored = {0};
    if (!json_is_object(facts) || !member_text(facts, "tag", &name, &ignored) ||
        !member_text(facts, "cwd", &cwd, &ignored) ||
        !member_environment(facts, "envs", &env, &ignored))
        return NULL;

    auto_list struct list argv = {0};
    field_list(fields, FIELD_ARGUMENT, &argv);
    json_t *arguments = json_array();
    for (size_t i = 1; i < argv.count; i++)
        json_array_append_new(arguments, json_from_text(login_original(argv.items[i])));
    json_int_t pid = (uint32_t)field_number(fields, FIELD_PID, 0);
    return json_pack("{sI ss* s{so so so ss*}}", "pid", pid, "tag", name, "config", "cmd",
                     json_from_text(argv.count > 0 ? argv.items[0] : ""), "args", arguments, "envs",
                     json_from_pairs(&env), "cwd", cwd);
}

/* Both get the oldest first. */
static bool list_processes(struct request *request, json_t *running, json_t *ended,
                           struct error *error)
{
    auto_call struct call call = CALL_INIT;
    if (!call_open(&request->hosted.sandbox, OPERATION_PROCESSES, NULL, &call, error))
        return fail_process_call(error);
    struct frame frame;
    for (size_t size = 0; size < LIST_SIZE_MAX; size += FRAME_HEADER_SIZE + frame.payload.left) {
        if (!request_receive(request, &call, 0, &frame, error))
            return fail_process_call(error);
        if (frame.type == FRAME_RESULT)
            return fields_hold_no_error(frame.payload, error) || fail_process_call(error);
        bool runs = field_number(frame.payload, FIELD_STATUS, UINT64_MAX) == UINT64_MAX;
        json_t *process = process_to_json(frame.payload);
        if (process)
            json_array_insert_new(runs ? running : ended, 0, process);
    }
    return fail(error, "the sandbox's list of commands is too long");
}

bool process_list(struct request *request, struct error *error)
{
    json_auto_t *running = json_array();
    json_auto_t *ended = json_array();
    return list_processes(request, running, ended, error) &&
           reply_json(request, 200, json_pack("{sO}", "processes", running));
}

/* Of several, it is the newest that runs. */
static bool find_tag(struct request *request, const char *tag, uint64_t *pid, struct error *error)
{
    json_auto_t *running = json_array();
    json_auto_t *all = json_array();
    if (!list_processes(request, running, all, error))
        return false;
    json_array_extend(all, running);
    for (size_t i = json_array_size(all); i-- > 0;) {
        json_t *process = json_array_get(all, i);
        *pid = (uint64_t)json_integer_value(json_object_get(process, "pid"));
        if (text_equal(json_string_value(json_object_get(process, "tag")), tag))
            return true;
    }
    return fail_as(error, ERROR_NOT_FOUND, "the sandbox has no command with the tag '%s'", tag);
}

bool process_select(struct request *request, json_t *message, struct buffer *fields,
                    struct error *error)
{
    json_t *selector = NULL;
    const char *tag = NULL;
    uint64_t pid = UINT64_MAX;
    if (!member_object(message, "process", &selector, error) ||
        !member_number(selector, "pid", 0, UINT32_MAX, &pid, error) ||
        !member_text(selector, "tag", &tag, error))
        return false;
    if ((pid != UINT64_MAX) == (tag != NULL))
        return fail_as(error, ERROR_USAGE, "'process' must hold either a pid or a tag");
    if (tag && !find_tag(request, tag, &pid, error))
        return false;
    fields_add_number(fields, FIELD_PID, pid);
    return true;
}
