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
    return fail_if_gone(error);
}
