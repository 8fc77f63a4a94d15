/* Small requests about a sandbox as a whole. */
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/progress.h"
#include "machine/client/call.h"

/* Freezing first writes out all that the guest has cached. */
#define HOLD_TIMEOUT_MS 600000

bool disk_hold(const struct sandbox *sandbox, struct call *hold, struct error *error)
{
    struct frame frame;
    hold->deadline_ms = monotonic_ms() + HOLD_TIMEOUT_MS;
    return call_open(sandbox, OPERATION_HOLD_DISK, NULL, hold, error) &&
           call_receive(hold, &frame, error) &&
           (frame.type == FRAME_EVENT || (fields_hold_no_error(frame.payload, error) &&
                                          fail(error, "the guest did not freeze its disk")));
}

bool disk_release(struct call *hold, struct error *error)
{
    return call_send(hold, FRAME_END, NULL, 0, error) && call_finish(hold, NULL, error);
}

bool port_pair_parse(const char *text, uint16_t *host, uint16_t *guest, struct error *error)
{
    const char *colon = strchr(text, ':');
    auto_free char *first = text_copy_span(text, colon ? (size_t)(colon - text) : 0);
    uint64_t numbers[2] = {0};
    if ((colon && !parse_number(first, 0, UINT16_MAX, &numbers[0], error)) ||
        !parse_number(colon ? colon + 1 : text, 1, UINT16_MAX, &numbers[1], error))
        return fail_context(error, "'%s' is not PORT or HOSTPORT:PORT", text);
    *host = (uint16_t)numbers[0];
    *guest = (uint16_t)numbers[1];
    return true;
}

bool sandbox_forward(const struct sandbox *sandbox, const char *pair, uint16_t *host_port,
                     struct error *error)
{
    uint16_t guest_port = 0;
    json_auto_t *reply = NULL;
    if (!port_pair_parse(pair, host_port, &guest_port, error) ||
        !sandbox_control(sandbox, OPERATION_FORWARD,
                         json_pack("{si si}", "host", *host_port, "guest", guest_port), &reply,
                         error))
        return false;
    *host_port = (uint16_t)json_integer_value(json_object_get(reply, "host"));
    return true;
}

void status_show_remark(const json_t *status)
{
    const char *remark = json_string_value(json_object_get(status, "remark"));
    if (remark)
        progress_note("hardtack: %s", remark);
}
