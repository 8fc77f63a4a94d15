/* The log of refusals. The guest decides what is refused, so its rate and size are bounded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* After a burst of this many lines, one a second. */
#define REFUSAL_BURST 100
/* A few megabytes at most. */
#define REFUSAL_LINES_MAX 10000

struct refusals {
    int fd; /* may be -1 */
    uint64_t lines;
    uint64_t left_out;
    /* Each line moves this a second on, and it may run a burst ahead of the clock. */
    uint64_t paid_until_ms;
    uint64_t last_ms;
    char last[400];
};

void refusals_add(struct refusals *log, uint64_t now_ms, const char *what, const char *reason);
