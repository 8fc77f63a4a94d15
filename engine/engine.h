/*
 * An engine is one way to run a guest: one folder here, behind the table below. This is all that
 * the rest of hardtack knows of it.
 *
 * A guest is opened by whoever wants it, so that a missing file is reported there. Its supervisor
 * is a fork of that process, and starts, saves and ends it. Once it has stopped, the opener can
 * seal it or read its files. Saved state is a folder that only its own engine reads.
 */
#pragma once

#include <sys/types.h>

#include "bundle/disk/entry.h"
#include "bundle/writer/writer.h"
#include "network/network.h"

/* What this host gives an engine. */
struct host {
    const struct engine *engine;
    char *why;     /* it was chosen, from host_choose() */
    bool is_named; /* by the user, and not chosen as the best */
    char *program;
    char *version;
    bool kvm;
    char *why_no_kvm; /* NULL where KVM works, even if it was not chosen */
    uint64_t tsc_khz;
    uint64_t timer_hz_max; /* a boot that measures its timer as faster is repeated; 0 is any */
    char *key;             /* changes when the host reboots, or has another program */
    struct list profile;   /* NAME=VALUE for all that memory saved here depends on */
};

/* In the profile of memory that is not of its bundle's own machine. */
#define PROFILE_SIZE "size"

/* Where guests come from. */
struct origin {
    struct store *store;
    struct bundle bundle;
    struct host host;
    struct machine machine; /* over the bundle's, where it is not 0 */
};

struct guest;

/* Starts an open guest and runs usual commands in it. If `whole`, it then stops and saves it. */
typedef bool rehearser(const struct origin *origin, struct guest *guest, bool whole,
                       struct error *error);

/* All is borrowed. Only `origin` is used once the guest is open. */
struct guest_plan {
    const struct origin *origin;
    struct machine machine;
    /* In place of the bundle's, or -1. */
    int disk;
    int kernel;
    int initramfs;

    const struct snapshot *snapshot;    /* what it starts from, or what `saved` rests on; or NULL */
    const struct snapshot_files *parts; /* the same for a snapshot that is not yet stored */
    int saved;                          /* a folder that save() or clone() filled, or -1 */
    bool boots;                         /* only the files of those are used */
    rehearser *rehearse; /* lets the engine prepare this host's cache for the snapshot; or NULL */
    bool will_be_sealed;
    bool has_mounts;

    /* Unless `folder` is -1, what it syncs is kept there, in `name` and in names that add to that.
     */
    struct {
        int folder;
        const char *name;
        bool exists;   /* go on with what a crash left */
        bool is_first; /* what it starts from has yet to be made durable */
    } kept;
};

enum guest_ending {
    GUEST_DIED,
    GUEST_RESET, /* which a panic is too */
    GUEST_POWERED_OFF,
};

#define GUEST_FILES_MAX 32
/* What the server of a guest's mounts adds to its saved state. */
#define SAVED_MOUNTS "mounts"

struct guest {
    const struct engine *engine;
    int files[GUEST_FILES_MAX]; /* the descriptors that its supervisor must not close */
    size_t file_count;
    bool has_new_disk; /* it boots without its snapshot's files */
    int saved_mounts;  /* one of those: SAVED_MOUNTS, for the same server; or -1 */
    int fetcher;       /* from guest_open_arriving(), or -1; its supervisor keeps this too */
    enum network_link link;
    char *remark; /* why its restore is slower than it could be, or NULL */

    /* From start(). */
    pid_t pid;
    uid_t uid;
    uint64_t started; /* monotonic nanoseconds */
    int channel;      /* a byte stream to the agent; advance() may bring it, also after proceed() */
    int console;      /* the guest's, and the engine's own messages */
    int network;      /* Ethernet frames, as `link` says */
    int mounts;       /* for their server, if it has any and the engine is not `is_linux` */

    /* From start() and advance(). */
    bool is_restored; /* so its agent waits for HELLO; after a boot the agent speaks first */
    char *disk_fault; /* the host refused a write, and the guest waits for proceed() */
    enum guest_ending ending;
    const char *why_ended; /* if the engine had to end it; borrowed */

    uint64_t kernel_note;   /* where its kernel describes its memory, if the agent has said */
    bool keeps_free_memory; /* from seal(): that description was not understood */
};

struct guest_usage {
    uint64_t cpu_ms;
    uint64_t host_memory; /* without what it shares with other guests */
    /* As the machine's limits count them. */
    uint64_t memory_used;
    uint64_t disk_used;
    uint64_t disk_total;
};

enum save_flag {
    SAVE_MEMORY = 1 << 0,
    SAVE_FOR_GOOD = 1 << 1, /* it is durable, and the guest will go on only if the save fails */
};

/* A new portable disk with all of a guest's files, and from export_files() what its memory knows.
 */
struct rebase {
    int portable;
    int used;
};

struct engine {
    const char *name;
    bool is_linux;        /* its guests have the bundle's kernel */
    bool memory_can_grow; /* from a snapshot to its restore */

    /*
     * `accelerator` is auto, kvm, tcg or NULL. What is slow is kept in the store until the host's
     * `key` changes. After ERROR_USAGE, which is for a program that the user named, no other engine
     * is tried.
     */
    bool (*probe)(struct store *store, const char *accelerator, struct host *host,
                  struct error *error);
    /* Whether memory of that profile loads. A pause is worth a try where a snapshot is not. */
    bool (*fits)(const struct host *host, const struct list *profile, bool is_pause, char **why);
    /* Has its guests be the very machine of a profile that fits, not the best; may be NULL. */
    void (*adopt)(struct host *host, const struct list *profile);
    /* Probes, and adds to the list of checks.h. */
    void (*diagnose)(struct store *store, struct host *host, json_t *checks);

    /*
     * Makes now what open() would make of the bundle's disk; may be NULL. The code EOVERFLOW says
     * that this engine cannot hold its files here, though another might.
     */
    bool (*prepare)(struct store *store, const struct bundle *bundle, struct error *error);
    /* `*guest` is to be closed whatever the result. */
    bool (*open)(const struct guest_plan *plan, struct guest **guest, struct error *error);
    /* Makes what `kept` holds as durable as what the guest will sync. It may be starting. */
    bool (*sync)(struct guest *guest, struct error *error);
    void (*close)(struct guest *guest);

    /* Its processes die with the calling thread. Call end() whatever the result. */
    bool (*start)(struct guest *guest, struct error *error);
    /* Once in each round of the event loop. */
    void (*advance)(struct guest *guest);
    /* Stops it, and fills the empty folder. With -1, the state is left for its opener. */
    bool (*save)(struct guest *guest, int folder, unsigned flags, struct error *error);
    bool (*proceed)(struct guest *guest, struct error *error);
    /* Kills and reaps it, and settles `ending`. `console` stays open, for its last words. */
    void (*end)(struct guest *guest);
    /* The disk takes long to measure. It is NULL where `pid` and the agent tell all this. */
    void (*usage)(struct guest *guest, bool with_disk, struct guest_usage *usage);
    /* Marks each `piece_size` bytes of its snapshot's memory that it has used. It needs only `pid`
       and `uid`, so its opener can ask. It may be NULL. */
    bool (*note_use)(const struct guest *guest, uint64_t piece_size, bool *used,
                     struct error *error);

    /* Makes an independent copy of saved state in an empty folder. */
    bool (*clone)(int from, int to, struct error *error);
    /*
     * Fills an empty folder with saved state as it goes to another host: without this host's
     * programs, and with what it shares with other saved state in whole, aligned blocks.
     */
    bool (*pack)(int from, int to, struct error *error);
    /*
     * The reverse, for a folder that is not trusted. ENOEXEC says that all is there, but that its
     * memory cannot load on this host. open() then says the same.
     */
    bool (*unpack)(const struct origin *origin, bool with_memory, int from, int to,
                   struct error *error);
    /*
     * These three are for a guest that has stopped, or was never started. An engine has one of the
     * first two. This gives its files as an ext4 image: a new one if `*image` is -1, and else its
     * plan's own `disk`, brought up to date.
     */
    bool (*export_files)(struct guest *guest, int *image, struct error *error);
    /*
     * This gives one of the two layers over the disk that it started from: its snapshot's, or its
     * own. They come from guest_namespace_start()'s namespace, and lack the FIFOs that it made.
     */
    bool (*export_changes)(struct guest *guest, bool of_snapshot, change_visitor *visit,
                           void *context, struct error *error);
    /* Gives the parts of a snapshot of it, on the disk that it started from unless `rebase`. */
    bool (*seal)(struct guest *guest, const struct rebase *rebase, struct snapshot_files *parts,
                 struct error *error);
};

/* An engine, with one of its accelerators if it has any. */
struct way {
    const char *title;
    const struct engine *engine;
    const char *accelerator;
    char *(*why_not)(struct store *store); /* rules it out before a probe; may be NULL */
    bool needs_naming;                     /* it is never chosen as the best */
};

/* The best comes first, then those that need naming, and an empty one last. */
extern const struct way ways[];

/* NULL if there is none. */
const struct engine *engine_find(const char *name);
bool engine_named(const char *name, const struct engine **engine, struct error *error);
/* The host as that engine's saved state needs it. `profile` is empty if that has no memory. */
bool host_probe_for(struct store *store, const char *engine, const struct list *profile,
                    struct host *host, struct error *error);
/*
 * Whether a snapshot of that profile loads. Over several calls, `*why` keeps the most telling
 * reason why not: that of the first snapshot of the host's own engine. `why` may be NULL.
 */
bool host_fits(const struct host *host, const struct list *profile, char **why);
/* Call it before memory of that profile, which fits, is loaded. */
void host_adopt(struct host *host, const struct list *profile);
void host_clear(struct host *host);
#define auto_host CLEANUP(host_clear)

/* Leaves the store open. */
void origin_clear(struct origin *origin);
#define auto_origin CLEANUP(origin_clear)

/* A boot of the bundle, which leaves nothing behind. */
struct guest_plan guest_plan_new(const struct origin *origin);
/*
 * For an engine's open(). Gives the bundle's disk as a file that is fetched as it is read, or -1
 * if the bundle is whole, or this guest or this host needs it so. See bundle/store/arrival.h.
 */
bool guest_open_arriving(const struct guest_plan *plan, struct guest *guest, int *disk,
                         struct error *error);
void guest_close(struct guest **guest);
#define auto_guest CLEANUP(guest_close)

void parts_close(struct snapshot_files *parts);
#define auto_parts CLEANUP(parts_close)
#define PARTS_INIT                                                                                 \
    {                                                                                              \
        .memory = -1, .devices = -1, .disk_changes = -1                                            \
    }
