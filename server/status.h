/*
 * The HTTP status of a failure. One that has none is 400 for ERROR_USAGE and ERROR_TEMPLATE, 404
 * for ERROR_NOT_FOUND, and otherwise 500.
 */
#pragma once

#include "common/base/error.h"

/* A status travels in `error->code`, above every errno. */
#define STATUS_CODE_BASE 100000

#define fail_with_status(error, status) ((error)->code = STATUS_CODE_BASE + (status), false)
#define fail_status(error, status, ...)                                                            \
    (error_set(error, ERROR_FAILURE, __VA_ARGS__), fail_with_status(error, status))
#define fail_unsupported(error, what) fail_status(error, 501, "hardtack does not support %s", what)

static inline unsigned status_of(const struct error *error)
{
    if (error->code > STATUS_CODE_BASE)
        return (unsigned)(error->code - STATUS_CODE_BASE);
    if (error->kind == ERROR_USAGE || error->kind == ERROR_TEMPLATE)
        return 400;
    return error->kind == ERROR_NOT_FOUND ? 404 : 500;
}
