/* Other programs of the host, run without a shell. A child dies with the thread that started it. */
#pragma once

#include <sys/types.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/process/progress.h"

#define MESSAGE_LINES_SHOWN 20

struct subprocess {
    const struct list *argv;
    const struct list *env;     /* NAME=VALUE, over this process's environment; may be NULL */
    const char *folder;         /* may be NULL */
    const struct buffer *input; /* NULL is no input */
    struct buffer *output;      /* takes standard output; if NULL, that joins standard error */
    struct task *task;          /* shows standard error as it comes; may be NULL */
    /* Hears standard error as it comes, and of silence each second. False kills the program. */
    bool (*listen)(void *context, const char *data, size_t size);
    void *context;
};

/* Waits for the program. A failure holds its status, and its last messages unless they were heard.
 */
bool subprocess_run(const struct subprocess *request, struct error *error);

/* The path of a program on PATH or in the system's sbin folders, or NULL. */
char *program_find(const char *name);

/* Waits for a child, and gives its exit status, or 128 plus the signal that ended it. */
int child_wait(pid_t pid);
/* Kills and reaps a child unless `*pid` is 0 or less. */
void child_kill(pid_t *pid);
#define auto_child __attribute__((cleanup(child_kill)))
