/*
 * An event loop without callbacks, for a process with one thread. Each round, the program looks at
 * everything that it owns, asks about what it wants to do next, and calls loop_wait(). Nothing
 * stays registered, so nothing can be left dangling. A descriptor may be called ready when it is
 * not.
 */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Whether the last wait found `fd` ready for the one `event`, or broken; true once for each wait.
 * It also makes the next wait watch for that. POLLHUP asks about breaking alone. -1 is never ready.
 */
bool loop_ready(int fd, short event);
/* The two halves of that, for those who need poll()'s own answer. No events is no watching. */
void loop_watch(int fd, short events);
short loop_found(int fd);
/* Whether a monotonic time has come; if not, the next wait ends then. 0 never comes. */
bool loop_due(uint64_t deadline_ms);
/* Makes the next wait return at once. */
void loop_again(void);

void loop_wait(void);
