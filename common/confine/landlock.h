/* Landlock, by which a process gives up access for good. These return false or -1 with errno set.
 */
#pragma once

#include <linux/landlock.h>
#include <stdbool.h>
#include <stdint.h>

/* Later than the oldest headers that this builds with. */
#define LANDLOCK_FILES_MOVE (UINT64_C(1) << 13)
#define LANDLOCK_FILES_DEVICE_CONTROL (UINT64_C(1) << 15)
#define LANDLOCK_FILES_ALL UINT64_MAX

/* What is forbidden unless it is allowed by name. What this kernel does not know is left out. */
struct landlock_plan {
    uint64_t files; /* LANDLOCK_ACCESS_FS_ bits */
    bool tcp;
    bool outsiders; /* signals to other processes, and their abstract sockets */
};

/* 0 where the kernel has none. */
int landlock_version(void);

/* Gives a descriptor of the rules, which the caller closes. */
int landlock_begin(struct landlock_plan plan);
/* Allows access to a file, or to all below a folder. */
bool landlock_allow(int rules, const char *path, uint64_t access);
bool landlock_enforce(int rules);
