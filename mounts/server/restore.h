/*
 * A restored gVisor finds each file that it held again, and fails whole if one is missing. It also
 * makes each deleted one anew for a moment. So the server saves what gVisor holds, and until the
 * guest runs again it answers from that, and leaves the host's folders alone.
 */
#pragma once

#include "mounts/server/requests.h"

/* Once gVisor has been saved. These set errno. */
bool restore_save(int fd);
bool restore_load(int fd);
/* Whether gVisor held nothing when that was saved. */
bool restore_is_empty(int fd);

/* The answer to give in place of the usual one, or NULL. */
answer *restore_answer(enum message type);
/* Whether this is a copy of a sandbox that has been given none of its mounts. */
bool restore_lacks_mounts(void);
/* Linux's guest keeps its own copies of the files that it has deleted. False is EFBIG. */
bool restore_fits_in_guest(void);
