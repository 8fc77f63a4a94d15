/* What the agent does differently under each kernel: linux/ on a virtual machine, and gvisor/. */
#pragma once

#include "agent/channel.h"

/* Only `boot`, `greet`, `mount_host`, `task_limit` and `halt` must be there. */
struct platform {
    /* Enters the image's root, with what a container runtime would give a program. */
    bool (*boot)(char **argv, int *channel, struct error *error);
    /* Waits for a new channel in place of one that has ended. False if none is to come. */
    bool (*reconnect)(int channel);
    /* Adds to a WAITING. The first follows the boot. */
    void (*describe)(struct buffer *fields, bool is_first);
    /* At HELLO, before anything runs; at THAW; and at TICK. Each has that frame's fields. */
    bool (*greet)(struct reader fields, struct error *error);
    bool (*thaw)(struct reader fields, struct error *error);
    void (*tick)(struct reader fields);
    /* At FREEZE, while commands still run, as it may have to wait for one. */
    void (*tidy)(void);
    /* At FREEZE, once they are held. */
    void (*freeze)(void);
    /* In each round of the loop, unless the agent waits. */
    void (*advance)(void);
    /* Before it is saved as a template. It may add to the RESULT. */
    void (*settle)(struct buffer *result);
    /* Keeps the root from being written, or lets it be again. Sets errno. */
    bool (*hold_disk)(bool held);
    /* Has a file that is being written go to the disk meanwhile, so that a flush finds little.
       -1 waits for that. Gives how often it has failed so far, which no flush will report. */
    unsigned (*write_back)(int fd);
    /* Mounts the root of the host's server of mounts, and forgets it once that is unmounted. */
    bool (*mount_host)(const char *path, uid_t user, gid_t group, struct error *error);
    bool (*forget_host)(struct error *error);
    /* How many tasks the machine has room for. */
    uint64_t (*task_limit)(void);
    bool lets_tasks_pass_limit; /* unless a control group stops them */
    /* Does not return. */
    void (*halt)(bool restarts);
    /* Where a system call costs far more than copying: how many bytes to move in one, or 0. */
    size_t batch_size;
    /* Neither stat() nor lseek() tells where a file has holes. */
    bool hides_holes;
};

extern const struct platform *platform;
extern const struct platform linux_platform;
extern const struct platform gvisor_platform;
