/* What the parts of a supervisor share. */
#pragma once

#include "machine/supervisor/relay.h"
#include "machine/supervisor/supervisor.h"
#include "network/gateway/change.h"

#define CONSOLE_LINES_SHOWN 40

enum phase {
    PHASE_STARTING, /* until the machine has booted or loaded */
    PHASE_GREETING, /* from HELLO to WELCOME */
    PHASE_RUNNING,
    PHASE_FREEZING, /* from FREEZE to WAITING */
    PHASE_FROZEN,   /* the agent waits, and the machine can be saved */
    PHASE_DOWN,     /* there is no machine; `farewell` says why */
};

struct forward {
    int listener;
    uint16_t host_port;
    uint16_t guest_port;
};

struct supervisor {
    const struct launch *launch;
    struct record *record; /* NULL unless the sandbox lasts */
    struct engine engine;
    struct relay relay;
    enum phase phase;
    uint64_t phase_deadline_ms;
    unsigned freezes_given_up; /* whose WAITING is still to come */
    struct error farewell;

    int door;
    int listener; /* once it is detached */
    struct forward *forwards;
    size_t forward_count;
    struct network network;
    int network_log;

    struct buffer console_tail;
    struct log console_log;
    struct log start_log;

    uint64_t deadline_ms; /* monotonic, like the next two */
    uint64_t last_used_ms;
    uint64_t retry_pause_ms;
    int end_requests; /* a signalfd */
    bool reboots;
    bool must_end; /* one has come, as when the host shuts down */

    char *held;             /* why the machine is stopped for the host's disk, or NULL */
    uint64_t retry_hold_ms; /* when it is next let run */
    int clock_changes;      /* a timerfd */
    bool clock_is_wrong;
    uint64_t tick_ms;

    uint64_t timer_hz;
    /* Monotonic nanoseconds. */
    uint64_t machine_ran;
    uint64_t agent_answered;
};

/* machine.c */
void machine_start(struct supervisor *supervisor);
void machine_advance(struct supervisor *supervisor);
void machine_freeze(struct supervisor *supervisor);
/* Also gives up on a freeze that the agent has not answered. */
void machine_thaw(struct supervisor *supervisor);
/* Ends the machine, and fails every operation from now on with the error, which it takes over. */
void machine_end(struct supervisor *supervisor, struct error *farewell);
void machine_crash(struct supervisor *supervisor, const char *reason);
/* Makes the record's network the one that holds. After a failure the guest has none. */
bool machine_change_network(struct supervisor *supervisor, struct error *error);

/* hold.c */
void hold_advance(struct supervisor *supervisor);
void hold_tell(const struct supervisor *supervisor, struct client *client);

/* clock.c */
void clock_start(struct supervisor *supervisor);
/* For a frame that sets the guest's clock. */
void clock_add_time(struct supervisor *supervisor, struct buffer *fields);
void clock_thaw(struct supervisor *supervisor);
void clock_advance(struct supervisor *supervisor);

/* control.c */
void control_advance(struct supervisor *supervisor);

/* life.c: what only a sandbox that lasts can do. */
bool life_detach(struct supervisor *supervisor, struct error *error);
bool life_set_timeout(struct supervisor *supervisor, uint64_t timeout_ms, struct error *error);
/* Of a frozen machine. After a failure it is still frozen. */
bool life_pause(struct supervisor *supervisor, bool with_memory, struct error *error);
/* The record as it goes with a checkpoint of this machine. It borrows all that it points to. */
struct record life_record_of_checkpoint(const struct supervisor *supervisor, bool with_memory);
void life_note_reboot(struct supervisor *supervisor, struct error *farewell);
/* Has a new supervisor boot the sandbox, and waits for that. */
void life_reboot(struct supervisor *supervisor);
void life_kill(struct supervisor *supervisor, const char *reason);
bool life_has_expired(struct supervisor *supervisor);

/* forward.c */
bool forward_add(struct supervisor *supervisor, uint16_t *host_port, uint16_t guest_port,
                 struct error *error);
/* Makes the record name the ports that are really forwarded. */
void forwards_record(const struct supervisor *supervisor);
void forwards_advance(struct supervisor *supervisor);
void forwards_close(struct supervisor *supervisor);
