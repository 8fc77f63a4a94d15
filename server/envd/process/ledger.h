/*
 * How far a command's output has reached its clients. The agent knows only what it has sent, and
 * much of that can be under way when a stream ends. So the server notes what it has written, in a
 * file beside the sandbox's record that outlives it. Positions count both kinds of output together.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Why the client of the last stream may not have read all that it was sent. */
enum doubt {
    DOUBT_NONE,
    DOUBT_BROKEN,      /* its connection broke */
    DOUBT_UNCONFIRMED, /* its connection may be dead: it is still open, or ended with no answer */
};

struct ledger_entry {
    uint64_t sure; /* a later stream begins here */
    uint64_t sent;
    uint64_t doubt;
};

struct ledger {
    int folder; /* the caller's */
    char name[32];
    int fd;
};

/*
 * Leaves `entry` as it is if there is none. A ledger that cannot be kept, as on a full disk, only
 * makes a later stream repeat more.
 */
void ledger_open(struct ledger *ledger, int folder, uint64_t pid, struct ledger_entry *entry);
void ledger_write(const struct ledger *ledger, struct ledger_entry entry);
/* `is_over` says that a client has had all the output and the status. */
void ledger_close(struct ledger *ledger, bool is_over);
