/* run_code: through the sandbox's code interpreter, or as a script where there is none. */
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "server/examples.h"
#include "server/http/addressee.h"
#include "server/mcp/cell.h"
#include "server/mcp/tools.h"
#include "server/proxy/headers.h"
#include "server/proxy/port_call.h"

#define REFUSAL_SHOWN 500

static void write_request(const struct work *work, struct buffer *request)
{
    json_auto_t *fields = json_pack("{ss ss}", "code", work_text(work, "code", ""), "language",
                                    work_text(work, "language", "python"));
    auto_free char *body = json_canonical(fields);
    buffer_add_text(request, "POST /execute HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                             "Content-Type: application/json\r\n");
    head_add_variables(request, &work->record.env);
    buffer_add_format(request, "Content-Length: %zu\r\n\r\n%s", strlen(body), body);
}

static bool read_reply(struct port_call *call, struct cell *cell, struct error *error)
{
    for (;;) {
        auto_buffer struct buffer bytes = {0};
        if (!port_call_read(call, &bytes, error))
            return false;
        if (call->reply.status != 200)
            return fail(error, "the code interpreter answered %u: %.*s", call->reply.status,
                        REFUSAL_SHOWN, buffer_text(&bytes));
        if (bytes.size == 0)
            return cell->ended || fail(error, "the code interpreter stopped before the code ended");
        cell_add(cell, reader_of(bytes.data, bytes.size));
    }
}

/* Hanging up is what interrupts the code, after a timeout or a cancellation. */
static bool run_as_cell(struct work *work, struct error *error)
{
    uint64_t seconds = work_number(work, "timeout_seconds", RUN_TIMEOUT_SECONDS);
    auto_buffer struct buffer request = {0};
    auto_cell struct cell cell = cell_new(work->session->output_limit);
    auto_port_call struct port_call call = port_call_to(&work->sandbox, INTERPRETER_PORT);
    call.watched = work->cancel;
    call.call.deadline_ms = monotonic_ms() + 1000 * seconds;
    write_request(work, &request);
    bool ran = port_call_send(&call, request.data, request.size, error) &&
               port_call_await_head(&call, error) && read_reply(&call, &cell, error);
    cell_show(&cell, &work->result);
    if (!ran && error->code == ETIMEDOUT)
        return fail(error, "interrupted after %ju s; timeout_seconds allows more",
                    (uintmax_t)seconds);
    return ran;
}

static bool run_as_script(struct work *work, struct error *error)
{
    const char *language = work_text(work, "language", "python");
    auto_list struct list argv = {0};
    if (text_equal(language, "bash"))
        return work_run_shell(work, work_text(work, "code", ""), reader_of(NULL, 0), error);
    if (text_equal(language, "python"))
        list_add_each(&argv, "python3", "-u", "-", NULL);
    else
        list_add_each(&argv, "node", "-", NULL);
    if (work_run(work, &argv, work_data(work, "code"), error))
        return true;
    if (error->kind != ERROR_NOT_FOUND)
        return false;
    error_set(error, ERROR_FAILURE, "this sandbox has neither a code interpreter nor %s",
              argv.items[0]);
    auto_free char *command = example_build_command(TEMPLATE_INTERPRETER);
    return fail_hint(error, "use run_command, or a sandbox of the template %s, which `%s` makes",
                     TEMPLATE_INTERPRETER, command);
}

bool tool_run_code(struct work *work, struct error *error)
{
    if (!work_open(work, error))
        return false;
    if (run_as_cell(work, error))
        return true;
    if (error->code != ECONNREFUSED)
        return false;
    error_clear(error);
    if (!run_as_script(work, error))
        return false;
    result_add_format(&work->result,
                      "[this sandbox has no code interpreter, so the code ran as a "
                      "script: only what it prints is shown, and no variable is kept]");
    return true;
}
