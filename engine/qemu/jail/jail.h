/*
 * The monitor's jail. Under emulation it is the only boundary between a guest and the host.
 *
 * Privilege is dropped in stages, in this order:
 *   1. new namespaces, where the host allows them          jail.c
 *   2. a root that holds only the program's own files      view.c
 *   3. no capabilities, and for root another user          jail.c
 *   4. Landlock, where the kernel has it                   view.c
 *   5. a seccomp filter, always                            filter.c
 * The filter alone lets the monitor write to nothing but the descriptors that it was given. Either
 * of 2 and 4 keeps it from reading the user's files, and with neither no program is run.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/list.h"

#define JAIL_NAMESPACES_HINT                                                                       \
    "allow user namespaces (sysctl user.max_user_namespaces, kernel.unprivileged_userns_clone=1 "  \
    "or kernel.apparmor_restrict_unprivileged_userns=0; in a container, its seccomp profile)"
#define JAIL_LANDLOCK_HINT "use Linux 5.13 or later, with landlock in its lsm= list"

struct jail_plan {
    const struct list *argv; /* the first is the program's real path */
    const struct list *env;
    const int *program; /* if not NULL, this open file is run in its place, with its arguments */
    const char *prefix; /* where its libraries and data are, besides /usr; may be NULL */
    /* `fds[n]` becomes descriptor n, unless it is -1. An open() for reading and writing gives 0. */
    const int *fds;
    size_t fd_count;
    uint32_t named_fds; /* bit n: a copy of that file can be read as /proc/self/fd/n */
    bool kvm;
    bool durable; /* if not, fdatasync() succeeds without reaching the host's disk */
    uint64_t file_size_limit;
    uint64_t address_space_limit;
};

struct jailed {
    pid_t pid;
    uid_t uid; /* as the host sees it */
    bool namespaces;
    int landlock; /* the version in force, or 0 */
};

/* The process dies with the calling thread. `pid` is set even on failure if there is one to reap.
 */
bool jail_start(const struct jail_plan *plan, struct jailed *jailed, struct error *error);

/* Goes through every stage with no program, to see what this host gives. */
bool jail_rehearse(struct jailed *jailed, struct error *error);
bool jail_can_hide_files(void);
