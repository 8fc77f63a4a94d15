#pragma once

#include <errno.h>

#include "server/status.h"

/* Gives the failure of a call about a process the status that the SDKs branch on. */
static inline bool fail_process_call(struct error *error)
{
    if (error->code == ENOENT)
        return fail_with_status(error, 404);
    if (error->code == ETIMEDOUT)
        return fail_with_status(error, 504);
    /* The agent's own failures have an errno. These are of a supervisor that is leaving, or gone.
     */
    bool is_gone = error->code == 0 || error->code == EAGAIN || error->code == EPIPE ||
                   error->code == ECONNRESET;
    return is_gone && error->kind == ERROR_FAILURE && fail_with_status(error, 502);
}
