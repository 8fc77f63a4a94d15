/*
 * File operations inside the agent; wire/files.h tells them. A fork costs too much under emulation,
 * so each is a job of short steps, and the agent takes on the user's identity while they run.
 */
#pragma once

#include "common/spawn.h"
#include "runtime-min/guest/channel.h"
#include "runtime-min/wire/tree.h"
#include "runtime-min/wire/walk.h"

operation_begin operation_file;
/* operation_hold_disk(), during which jobs wait: a write would stop the agent for good. */
operation_begin operation_hold_files;

struct file_job;

/* Does a bounded piece of work. It ends the job by closing the stream, or by failing. */
typedef bool file_step(struct file_job *job, struct error *error);

struct file_job {
    struct stream *stream;
    struct buffer request;
    uint64_t flags;
    char *path; /* absolute */
    struct account account;
    struct buffer passwd;
    struct buffer group;

    /* The next step runs once the stream has credit, and what it waits for has come. */
    file_step *step;
    enum {
        AWAITS_NOTHING,
        AWAITS_INPUT,
        AWAITS_FD
    } awaits;

    /* Whichever of these the operation needs. */
    int fd;
    uint64_t left;
    struct walk walk;
    struct queue tree;
    struct tree_sender *sender;
    struct tree_receiver *receiver;
    struct watch *watch;
    struct stat unfinished; /* with FILE_WHOLE, the file as the last step left it; else zero */

    struct file_job *next_abandoned;
};

/* The first step of each operation. */
file_step file_read_begin;
file_step file_write_begin;
file_step tree_read_begin;
file_step tree_write_begin;
file_step file_stat;
file_step file_list_begin;
file_step file_make_folder;
file_step file_symlink;
file_step file_hard_link;
file_step file_move;
file_step file_remove_begin;
file_step file_watch_begin;

void watch_free(struct watch *watch);
void file_remove_unfinished(const struct file_job *job);

/* One of the request's paths, made absolute. */
bool job_path(const struct file_job *job, int field, char **path, struct error *error);
/* Does nothing without FILE_PARENTS. */
bool job_make_parents(const struct file_job *job, const char *path, struct error *error);
void entry_add(const struct file_job *job, const char *path, const struct stat *status,
               struct buffer *fields);
bool job_finish_with_entry(struct file_job *job, const char *path, bool follow,
                           struct error *error);
