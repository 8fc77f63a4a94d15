/*
 * The one way that a command starts inside an image. Build steps, `start` and exec all end here,
 * so they get the same environment, user, groups and folder.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/list.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    EXIT_TIMED_OUT = 124,
    EXIT_HARDTACK_FAILED = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
};

struct account {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    char *name; /* NULL for a number that /etc/passwd does not hold */
    char *home;
};

/* `user` is NAME or UID, with :GROUP or :GID if wanted; NULL is root. The others are files' text.
 */
bool account_parse(const char *user, const char *passwd, const char *group, struct account *account,
                   struct error *error);
/* The same, from /etc/passwd and /etc/group of the current root. */
bool account_find(const char *user, struct account *account, struct error *error);
void account_clear(struct account *account);
#define auto_account __attribute__((cleanup(account_clear)))

struct spawn {
    const struct list *argv;
    const struct list *env; /* PATH, HOME, USER and LOGNAME are added where this lacks them */
    const struct account *account;
    const char *workdir; /* NULL is / */
};

/* Becomes the command. Returns only on failure, with the status to exit with. */
int spawn_exec(const struct spawn *spawn, struct error *error);
