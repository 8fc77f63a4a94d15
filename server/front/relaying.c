#include "server/front/relaying.h"

#include "common/base/text.h"
#include "server/fleet/relay.h"

bool relay_check_addressee(const struct request *request, const char *worker, struct error *error)
{
    const char *meant = request_header(request, RELAY_WORKER);
    if (!meant || text_equal(meant, worker))
        return true;
    error_set_status(error, STATUS_MISDIRECTED, "this is not the worker that was meant");
    error->code = EREMOTE;
    return false;
}

bool relay_note_elsewhere(struct request *request)
{
    const char *token = request_header(request, RELAY_TOKEN);
    if (request->failure_code == EREMOTE && token)
        reply_add_header(request, RELAY_ELSEWHERE, token);
    return request->failure_code == EREMOTE;
}
