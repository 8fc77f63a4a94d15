/* A command that runs on an image's layers, told in a way that does not say where it runs. */
#pragma once

#include <stdint.h>

#include "common/base/buffer.h"
#include "common/base/list.h"
#include "common/process/progress.h"

/*
 * Something that one command sees, and that stays out of its layer, as do the folders made to hold
 * it. Exactly one of `contents` and `source` is set.
 */
struct step_mount {
    const char *target;            /* an absolute path in the image */
    const struct buffer *contents; /* a read-only file with these bytes */
    const char *source;            /* a file or folder of the host, which the caller vouches for */
    /*
     * For a `source` folder, which is the way to get files back. Afterwards it holds nothing but
     * regular files and folders, all of which belong to the person who builds.
     */
    bool writable;
    bool secret; /* `contents` is for the command's user alone, and reaches no log or layer */
};

struct step_command {
    const struct list *argv;
    const struct list *env; /* NAME=VALUE; stage_run() puts it over the stage's own; may be NULL */
    const char *user;       /* NULL is root */
    const char *workdir;    /* NULL is / */
    bool no_network;
    uint64_t timeout_ms; /* 0 is none */
    const struct step_mount *mounts;
    size_t mount_count;
    bool lends_host; /* the mounts are the host's own programs, so it cannot run in a guest */

    bool keep;                   /* what it changes becomes a layer; otherwise that is dropped */
    const struct list *left_out; /* more fnmatch() patterns of absolute paths to keep out of it */
    struct buffer *output;       /* takes standard output; if NULL, that joins the log */
    struct task *task;           /* shows the log as it comes; may be NULL */
    int *status;                 /* if set, takes the exit status, and none is a failure */
};
