/*
 * The engine runs one machine in a jailed monitor. This is all that the rest of the runtime knows
 * of QEMU. Everything reaches the monitor as a descriptor, so it needs no path of the store.
 */
#pragma once

#include <sys/types.h>

#include "agent/protocol/queue.h"
#include "common/settings/settings.h"
#include "engine/qemu/profile.h"

/* Names the machine's devices in a profile. Any change to them needs a new name. */
#define ENGINE_MACHINE "microvm-2"
/* Its disk could not discard. Its saved state loads in the present one. */
#define ENGINE_FIRST_MACHINE "microvm-1"
#define DISK_LAYERS_MAX 16
/* Far above the 100 KiB or so of a machine with the most processors. */
#define DEVICE_STATE_MAX (4 * MIB)

struct engine_plan {
    const struct host *host;
    struct machine machine;
    /* Mapped privately and handed over read-only, unless `memory_shared`: that is for baking. */
    int memory;
    bool memory_shared;
    /* A raw image, then overlays in order. The machine writes to the last alone. */
    int disks[DISK_LAYERS_MAX];
    size_t disk_count;
    /* To boot. */
    int kernel;
    int initramfs;
    /* To restore: device state, or -1; and pages that differ from `memory`, or -1. */
    int devices;
    int pages;
    /* Takes the place of `devices` if it works: the file of a primed monitor, or -1. */
    int primed;
    bool saveable;
    bool durable; /* what the guest syncs reaches the host's disk */
};

enum engine_ending {
    ENGINE_DIED,
    ENGINE_RESET, /* which a panic is too */
    ENGINE_POWERED_OFF,
};

struct engine {
    pid_t pid;
    uid_t uid;
    bool primed;      /* its machine then runs as soon as it has started */
    uint64_t started; /* monotonic nanoseconds at which the jail ran the monitor */
    int channel;      /* to the agent */
    int console;      /* the guest's console and the monitor's own messages */
    int network;      /* the card's frames, each after its length */
    int loading;      /* of a restore: breaks when the machine runs */
    int control;
    struct queue replies;
    bool stop_asked;
    uint64_t kernel_note; /* where the guest says that its vmcoreinfo is, or 0 */

    /* What engine_read_events() has found. */
    enum engine_ending ending;
    char *disk_fault; /* the host refused a write, and the machine waits for engine_continue() */
};

/* Gives major.minor. */
bool engine_version(const char *monitor, char **version, struct error *error);

/* The monitor dies with the calling thread. Call engine_end() whatever the result. */
bool engine_start(const struct engine_plan *plan, struct engine *engine, struct error *error);
/* Stops the machine, completes its writes to the last overlay, and gives its device state. */
bool engine_save(struct engine *engine, struct buffer *devices, struct error *error);
/* Stops the machine, writes the whole monitor as a primed one, and leaves it for engine_end(). */
bool engine_prime(struct engine *engine, const struct engine_plan *plan, int to,
                  struct error *error);
/* Call it when `control` can be read. */
void engine_read_events(struct engine *engine);
bool engine_continue(struct engine *engine, struct error *error);
/* Kills the monitor and waits for it. `console` stays open, for its last words. */
void engine_end(struct engine *engine);
