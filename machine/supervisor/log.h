/* A log in a sandbox's folder that cannot grow without bound: NAME, and before it NAME.old. */
#pragma once

#include "common/base/memory.h"

/* The most that each of the two files holds. */
#define LOG_FILE_MAX (2 * MIB)

struct log {
    int folder; /* borrowed; -1 keeps nothing */
    const char *name;
    int fd;
    uint64_t size;
};

/* A log that cannot be written is no reason to stop a sandbox, so this does not fail. */
void log_add(struct log *log, const void *data, size_t size);
/* A line from hardtack itself, with the time. */
void log_note(struct log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
