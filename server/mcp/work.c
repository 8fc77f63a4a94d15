#include "server/mcp/work.h"

const char *work_text(const struct work *work, const char *name, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(work->arguments, name));
    return text ? text : otherwise;
}

struct reader work_data(const struct work *work, const char *name)
{
    return reader_of(work_text(work, name, ""),
                     json_string_length(json_object_get(work->arguments, name)));
}

uint64_t work_number(const struct work *work, const char *name, uint64_t otherwise)
{
    const json_t *value = json_object_get(work->arguments, name);
    return json_is_number(value) ? (uint64_t)json_number_value(value) : otherwise;
}

bool work_open(struct work *work, struct error *error)
{
    const char *id = work_text(work, "sandbox_id", "");
    work->sandbox = lasting_sandbox(&work->record);
    if (!(*id ? session_find(work->session, id, &work->record, error)
              : session_default(work->session, &work->record, &work->started_sandbox, error)))
        return false;
    work->had_crashed = work->record.state == SANDBOX_CRASHED;
    if (lasting_wake(work->session->store, &work->record,
                     (struct resume){.after_a_crash = work->had_crashed}, error))
        return true;
    work->had_crashed &= work->record.state != SANDBOX_CRASHED;
    return work->record.state == SANDBOX_CRASHED &&
           fail_hint(error, "the next call tries to boot it again, and kill_sandbox removes it");
}
