/*
 * Firecracker takes its files by path, a raw image for a disk and a tap device for a network. Its
 * jail has none of those. The system calls that would reach them are answered from outside:
 *
 *     firecracker ─ seccomp ─▶ disk server ─────────────▶ supervisor
 *                              reads, writes and syncs    all the others
 *
 * So its disk is the same chain of overlays as QEMU's, its network is a socket, and a snapshot can
 * name nothing of the host's.
 */
#pragma once

#include "engine/firecracker/api.h"
#include "engine/vm/vm.h"

/* A snapshot holds these names. */
#define DISK_PATH "disk"
#define CHANNEL_PATH "channel"
/* The filter knows two of its files by their numbers. No call of its own gives it these. */
#define DISK_FD 1000
#define NOTHING_FD 1001

/* Each is given once, to the first open() of its path. */
enum offer {
    OFFER_KERNEL,
    OFFER_INITRAMFS,
    OFFER_MEMORY,
    OFFER_STATE,
    OFFER_NOTHING,
    OFFER_DISK,
    OFFER_TAP,
    /* These go to bind(). */
    OFFER_API,
    OFFER_CHANNEL,
    OFFER_COUNT,
};

extern const char *const offer_paths[OFFER_COUNT];

struct firecracker {
    struct vm vm;
    int offers[OFFER_COUNT];
    /* The two listeners' sockets, which have lost their names. */
    int api_address;
    int channel_address;

    int process;         /* a pidfd */
    int memory;          /* its /proc/PID/mem */
    int calls;           /* the listener of its filter */
    unsigned ring_count; /* see answers.c */
    pid_t server;
    int line; /* to that; see disk.h */
    /* The filter's end of its tap. If that closed, it would read empty frames without end. */
    int cable;
    struct api api;
    bool is_paused;
    char *failure;

    /* See channel.c. */
    bool wants_channel;
    int connecting;
    size_t answer_size;
    uint64_t retry_ms;
};

static inline struct firecracker *firecracker_of(struct guest *guest)
{
    return (struct firecracker *)guest;
}

/* probe.c */
bool firecracker_probe(struct store *store, const char *accelerator, struct host *host,
                       struct error *error);
bool firecracker_fits(const struct host *host, const struct list *profile, bool is_pause,
                      char **why);

/* process.c */
bool firecracker_start(struct guest *guest, struct error *error);
void firecracker_advance(struct guest *guest);
/* Stops the machine, completes its writes to the last overlay, and gives its device state. */
bool firecracker_stop(struct firecracker *machine, struct buffer *devices, struct error *error);
bool firecracker_proceed(struct guest *guest, struct error *error);
void firecracker_end(struct guest *guest);

/* jail.c. It sets the guest's `pid` and `console`, and `calls`. */
bool firecracker_jail(struct firecracker *machine, struct error *error);

/* requests.c. These only add to what the API is still to be asked. */
void request_boot(struct firecracker *machine);
void request_restore(struct firecracker *machine);
void request_stop(struct firecracker *machine);
void request_resume(struct firecracker *machine);

/* answers.c. Takes one report of the disk server, if there is one. */
bool answer_report(struct firecracker *machine, struct error *error);

/* channel.c */
bool listener_make(int folder, const char *name, int *listener, int *address, struct error *error);
/* Gives a socket that does not block, or -1 with errno set. */
int listener_connect(int address);
/* Gives up the guest's channel, and wants a new one. */
void channel_renew(struct firecracker *machine);
void channel_advance(struct firecracker *machine);
