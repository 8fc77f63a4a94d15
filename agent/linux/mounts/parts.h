/* What the parts of the bridge share. All run in its thread. False or NULL sets errno. */
#pragma once

#include "agent/protocol/mounts.h"
#include "common/base/buffer.h"
#include "common/base/reader.h"

/* A name that the kernel knows. Its address is its FUSE id. */
struct known {
    struct known *parent;
    char *name;          /* NULL once it has lost that */
    uint64_t references; /* the kernel's, and one for each child */
    struct statx status; /* as it was last seen */
    bool has_changed;    /* since it was last opened */
    bool is_private;     /* the guest has removed it, or it is a copy */
    uint64_t cached_until_ms;

    /* The server's nodes, or 0. They are got when they are needed, and again after a resume. */
    uint64_t node;
    uint64_t file;
    bool file_writes;
    unsigned open_count;

    struct buffer copy; /* in a pause, of a file that is open and has no name */
    struct known *next;
    struct known *previous;
};

/* bridge.c: sends the request, and gives the reply, which lasts until the next. */
struct buffer *request_begin(void);
bool request_send(enum message type, struct reader *reply);
void request_add_name(struct buffer *to, const char *name);

/* entries.c */
extern struct known root_entry; /* which leads to all others */
void entries_begin(uint32_t user, uint32_t group);
void entries_end(void);
/* Before a pause, and once there is a new server. */
void entries_save(void);
void entries_reconnect(void);
/* After that, so that an open file stays the same whatever then becomes of its name. */
void entries_reopen(void);

/* Gives the entry that now has the name, with one more reference. It takes over `node`. */
struct known *entry_found(struct known *parent, const char *name, const struct statx *status,
                          uint64_t node);
struct known *entry_find(struct known *parent, const char *name);
/* `entry` may be NULL. With no name it has been removed. */
void entry_move(struct known *entry, struct known *parent, const char *name);
void entry_forget(struct known *entry, uint64_t count);
void entry_note(struct known *entry, const struct statx *status);
/* These give the server's node, or 0. */
uint64_t entry_node(struct known *entry);
uint64_t entry_file(struct known *entry, int flags);
void entry_close(struct known *entry);
struct statx status_take(struct reader *reply);

/* fuse.c: answers one request, if one waits. False once the file system is gone. */
bool fuse_serve(int device);
/* Has the kernel ask again for what it has cached. */
void fuse_expire(int device);
