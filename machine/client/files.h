/*
 * Files in a sandbox, with no help from its image. Calls block, and any thread may make its own.
 * A failure in the sandbox leaves its errno in `error->code`; see also ERROR_NO_SUCH_USER.
 * Everything that comes back is the guest's word: bounded and well-formed, but not to be trusted.
 */
#pragma once

#include "agent/protocol/files.h"
#include "machine/client/call.h"

/* What every operation starts from. */
struct remote_file {
    const struct sandbox *sandbox;
    const char *path; /* relative to the sandbox's folder; "~" is the user's home */
    const char *user; /* NULL is the sandbox's */
    uint64_t flags;   /* of enum file_flag */
};

struct file_entry {
    char *path;  /* absolute, and never NULL in an entry that was filled */
    mode_t mode; /* with the type */
    uint64_t size;
    uint32_t uid;
    uint32_t gid;
    struct timespec modified;
    char *target;       /* of a link */
    mode_t target_mode; /* 0 if the link leads nowhere */
    bool is_closed;     /* in a list: a folder that the user may not look into */
    /* With FILE_DETAILS. An id that has no name gives NULL. */
    char *owner;
    char *group;
    struct list attributes; /* user.NAME=VALUE */
};

void file_entry_clear(struct file_entry *entry);
#define auto_file_entry CLEANUP(file_entry_clear)

/* Below, an `entry` that is a result may be NULL. */

bool files_stat(const struct remote_file *file, struct file_entry *entry, struct error *error);
/* EEXIST if it is there already. A `mode` of 0 is 0755. */
bool files_make_folder(const struct remote_file *file, mode_t mode, struct file_entry *entry,
                       struct error *error);
/* OPERATION_SYMLINK, OPERATION_HARD_LINK, or OPERATION_MOVE, which stays within one file system. */
bool files_relate(const struct remote_file *file, enum file_operation operation, const char *target,
                  struct file_entry *entry, struct error *error);
/* ENOENT if it is not there. */
bool files_remove(const struct remote_file *file, struct error *error);

/* Reading: open, and then take pieces until one is empty. A `size` of UINT64_MAX is all. */
bool files_read_open(const struct remote_file *file, uint64_t offset, uint64_t size,
                     struct call *call, struct file_entry *entry, struct error *error);
/* The piece is valid until the next call. */
bool files_read_next(struct call *call, struct reader *piece, struct error *error);
/* Adds a whole file to `contents`. More than `limit` bytes is EFBIG. */
bool files_read(const struct remote_file *file, size_t limit, struct buffer *contents,
                struct error *error);

/* What is left zero stays as it is. A new file has mode 0644. */
struct file_metadata {
    bool sets_mode;
    mode_t mode;
    const struct timespec *modified;
    const struct list *attributes; /* user.NAME=VALUE */
    const char *dropped_prefix;    /* old attributes whose names start so are removed */
};

struct file_write {
    struct call call;
    struct remote_file file; /* what it points to is the caller's */
    struct buffer metadata;
    int gathered; /* the bytes so far, for an older agent; otherwise -1 */
};

#define FILE_WRITE_INIT                                                                            \
    {                                                                                              \
        .call = CALL_INIT, .gathered = -1                                                          \
    }

/* Cancels it if it has not finished. */
void file_write_close(struct file_write *write);
#define auto_file_write CLEANUP(file_write_close)

/* The file changes only at the finish, and then all at once. `metadata` may be NULL. */
bool files_write_open(const struct remote_file *file, const struct file_metadata *metadata,
                      struct file_write *write, struct error *error);
bool files_write_next(struct file_write *write, const void *data, size_t size, struct error *error);
bool files_write_finish(struct file_write *write, struct file_entry *entry, struct error *error);
bool files_write(const struct remote_file *file, const struct file_metadata *metadata,
                 const void *data, size_t size, struct file_entry *entry, struct error *error);

/* Returning false ends the listing with that error. A guest can go on for ever, so set a limit. */
typedef bool file_visitor(void *context, const struct file_entry *entry, struct error *error);

/* Depth 1 is the folder's own entries. They come unsorted, each folder before what it holds. */
bool files_list(const struct remote_file *folder, uint64_t depth, file_visitor *visit,
                void *context, struct error *error);

struct file_event {
    bool ended; /* the folder itself was removed or moved, and nothing more will come */
    enum file_change change;
    char *name;              /* relative to the folder; NULL for WATCH_LOST */
    struct file_entry entry; /* its path is NULL if the file is no longer there */
};

void file_event_clear(struct file_event *event);
#define auto_file_event CLEANUP(file_event_clear)

/* Returns once the watch is in force. call_close() ends it, and so does a pause. */
bool files_watch_open(const struct remote_file *folder, struct call *call, struct error *error);
/* Reads a frame of its call. */
bool files_watch_event(const struct frame *frame, struct file_event *event, struct error *error);

/* Opens any file operation. `more` holds its other fields, or is NULL. */
bool files_call(const struct remote_file *file, enum file_operation operation,
                const struct buffer *more, struct call *call, struct error *error);
/* Its DATA, and its END, after which this waits for the entry. */
bool files_send(struct call *call, const void *data, size_t size, struct error *error);
bool files_send_end(struct call *call, struct file_entry *entry, struct error *error);
