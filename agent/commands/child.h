/*
 * A child that is ready to become a command: forked, in its control group, and with its pipes.
 * One is made before each freeze, so that the first command of a restore has only to exec.
 */
#pragma once

#include <sys/types.h>

#include "agent/commands/cgroup.h"
#include "common/base/buffer.h"
#include "common/base/list.h"

struct child {
    pid_t pid;
    struct cgroup group;
    ino_t input_pipe;
    int input;
    int outputs[2];
    int orders;
    int report; /* closes when the program runs, or gives the fields of an error first */
};

/* Runs in a child that is still root, and is about to become a command with these variables. */
typedef bool child_preparation(struct list *env, struct error *error);
void children_prepare_with(child_preparation *preparation);

bool child_fork(struct child *child, struct error *error);

/* `orders` has ARGUMENT..., ENV..., USER and PATH, and TEXT if that terminal replaces the pipes. */
bool child_order(struct child *child, const struct buffer *orders, struct error *error);

void child_close(struct child *child);
