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
    struct supervision plan;
    struct guest *guest;
    struct relay relay;
    enum phase phase;
    uint64_t phase_deadline_ms;
    unsigned freezes_given_up; /* whose WAITING is still to come */
    struct error farewell;

    int door;
    int listener; /* once it is detached */
    struct forward *forwards;
    size_t forward_count;
    struct services services; /* once they are kept */
    struct kept_service *kept_services;
    struct network network;
    int network_log;
    struct mount_server mount_server;
    int mount_socket; /* to that, for a virtual machine */

    struct buffer console_tail;
    struct log console_log;

    int end_requests; /* a signalfd */
    bool must_end;    /* one has come, as when the host shuts down */

    char *held; /* why the machine waits for the host's disk or a registry, or NULL */
    bool awaits_registry;
    uint64_t retry_hold_ms; /* when it is next let run */
    int clock_changes;      /* a timerfd */
    bool clock_is_wrong;
    uint64_t tick_ms;

    uint64_t timer_hz;
    /* Monotonic nanoseconds. */
    uint64_t machine_ran;
    uint64_t agent_answered;
};

/* An operation that the supervisor answers itself. Each takes a JSON object and gives one. */
typedef bool control(struct supervisor *supervisor, json_t *request, json_t *reply,
                     struct error *error);

struct control_operation {
    enum operation operation;
    control *answer;
    enum phase phase; /* PHASE_STARTING is any */
};

/* What a supervisor does besides for a sandbox that lasts. */
struct keeper {
    int files[3];                               /* kept open; the first is the folder for logs */
    const struct control_operation *operations; /* these come first; the last has no `answer` */
    /* Before and after each round's requests are answered. True asks for a frozen machine. */
    bool (*prepare)(struct supervisor *supervisor);
    void (*advance)(struct supervisor *supervisor);
    /* A detached machine has ended by itself. With no reason, it wants to reboot. */
    void (*note_end)(struct supervisor *supervisor, const char *reason);
    /* The machine is down, for whatever cause; and then, the last client has left. */
    void (*release)(struct supervisor *supervisor);
    void (*leave)(struct supervisor *supervisor);
    /* Some of the network filter's log, which may end within a line. */
    void (*note_network)(struct supervisor *supervisor, const char *text, size_t size);
    const struct digest *bundle; /* which may have to go with the sandbox */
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
void machine_fail(struct supervisor *supervisor, const struct error *cause);
/* Puts the plan's network in force. After a failure the guest has none. */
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
bool freeze_has_stalled(const struct supervisor *supervisor);

/* mounts.c */
void mounts_advance(struct supervisor *supervisor);
/* The engine's save(), and then that of their server. */
bool machine_save(struct supervisor *supervisor, int folder, unsigned flags, struct error *error);
/* Fails if a save with memory would lose a file that the guest has deleted but holds. */
bool machine_check_mounts(const struct supervisor *supervisor, struct error *error);
void mounts_end(struct supervisor *supervisor);

/* forward.c */
control answer_forward;
void forwards_advance(struct supervisor *supervisor);
void forwards_close(struct supervisor *supervisor);

/* services.c */
void services_keep(struct supervisor *supervisor);
void services_advance(struct supervisor *supervisor);
json_t *services_describe(const struct supervisor *supervisor);
control answer_keep_services;
control answer_restart;
