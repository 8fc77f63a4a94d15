/*
 * Moves files that bring times of their own, from an archive or another stage, to a step's time.
 * They keep their order among themselves, and their .pyc files stay valid.
 */
#pragma once

#include <time.h>

#include "builder/steps/pyc.h"
#include "common/files/json.h"

struct retimer {
    int64_t first; /* what the oldest becomes; the caller's */

    struct timespec *times;
    size_t count;
    bool is_sorted;
    json_t *sources; /* [seconds, nanoseconds] of each Python source, by path */
    struct pyc pyc;
};

/* An entry_visitor, which must see every entry that is to move before any does. */
bool retimer_note(void *retimer, const struct entry *entry, struct error *error);
/*
 * Changes an entry that still has the path it was noted under, and may borrow from the retimer
 * until the next call. One whose time was never noted keeps it.
 */
bool retimer_apply(struct retimer *retimer, struct entry *entry, struct error *error);
void retimer_clear(struct retimer *retimer);
#define auto_retimer __attribute__((cleanup(retimer_clear)))
