/*
 * What a command wrote may still be on its way through its children when it ends, as after
 * `exec > >(tee log)`. Those are waited for, and a server that it left behind is not. The two are
 * told apart by what /proc shows: a filter reads a pipe, and ends soon after its last writer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/list.h"

/* Patience is counted in looks, and not in time, so that it stretches on a busy machine. */
#define FILTERS_LOOK_MS 10

struct filter_wait {
    ino_t own_input; /* the pipe that was the command's standard input, which a server inherits */
    uint64_t passed; /* bytes of output since the command's end, if the caller counts them */

    /* The rest begins as zero. */
    unsigned looks;
    unsigned busy_looks;
    unsigned idle_looks;
    uint64_t unread;
};

/* One look at the command's descendants. If it gives false, look again in FILTERS_LOOK_MS. */
bool filters_are_done(struct filter_wait *wait, const struct list *pids);
