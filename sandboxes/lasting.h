/* Sandboxes that outlive the process that made them. There is no daemon: see supervisor/record.h.
 */
#pragma once

#include "sandboxes/record.h"

/* Does what else a new sandbox needs, such as its ports, before anyone else can use it. */
typedef bool sandbox_finisher(void *context, const struct sandbox *sandbox, struct error *error);

/*
 * Gives a filled-in record its id, folder and bundle, and starts it from the snapshot, or by a boot
 * if that is NULL. It ends with this process until this returns, so nothing half-made is left.
 * `finish` may be NULL.
 */
bool lasting_create(const struct origin *origin, const struct snapshot *snapshot,
                    struct record *record, sandbox_finisher *finish, void *context,
                    struct error *error);
/* Moves all but the snapshot into the record. */
void record_take_choices(struct record *record, struct choices *choices);

/* For calls to a sandbox whose record is open. */
static inline struct sandbox lasting_sandbox(const struct record *record)
{
    return (struct sandbox){.door = -1, .folder = &record->folder};
}

struct resume {
    bool cold;          /* boot its disk, and give up its memory */
    bool after_a_crash; /* boot what a crash left; never done unasked, as its processes are gone */
    bool from_last_pause; /* after a crash, go back to that instead, and give up all later work */
    uint64_t timeout_ms;  /* its life from now on, in place of what it had left; 0 keeps that */
};

/* Returns once it runs, whoever resumed it. If a boot's `ready` fails, so does this, but it runs.
 */
bool lasting_wake(struct store *store, struct record *record, struct resume how,
                  struct error *error);
/* Pausing one that is paused succeeds. The code is ETIME if the guest does not get ready. */
bool lasting_pause(struct record *record, bool with_memory, struct error *error);
/* For one that cannot stay, even if it then loses files that it has deleted but holds. */
bool lasting_pause_anyway(struct record *record, bool with_memory, struct error *error);
bool lasting_kill(struct store *store, struct record *record, struct error *error);
/*
 * Gives a running or paused sandbox the network of `wanted`, and in the same step adds its labels.
 * Connections that it forbids have ended when this returns.
 */
bool lasting_set_network(struct record *record, const struct record *wanted, struct error *error);
bool lasting_add_labels(struct record *record, const struct list *labels, struct error *error);

/*
 * Puts a checkpoint of a running or paused sandbox in an empty folder, and gives the record that
 * goes with it. The sandbox stays as it was.
 */
bool lasting_checkpoint(struct record *record, bool with_memory, const char *folder,
                        struct record *saved, struct error *error);
/* Keeps one that runs from going on after its checkpoint, until the call is closed. */
void lasting_keep_stopped(const struct record *record, struct call *call);
/* Starts a new sandbox from such a checkpoint. `name` may be NULL. */
bool lasting_fork(struct store *store, const struct record *saved, const char *folder,
                  const char *name, struct record *copy, struct error *error);

/*
 * Opens the bundle and the host that a record's saved state needs. With memory, it fails unless
 * that can be loaded here, and gives the snapshot that it rests on, if any.
 */
bool lasting_open_origin(const struct record *record, bool with_memory, struct origin *origin,
                         const struct snapshot **snapshot, struct error *error);
