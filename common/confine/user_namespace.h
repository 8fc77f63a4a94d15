/*
 * Children that are root of a user namespace with a whole range of ids. An ordinary user is its
 * root, and that user's subordinate ids are 1 and up. The host's root keeps every id as it is.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/base/digest.h"
#include "common/base/error.h"

/* A distribution's packages use ids up to that of `nobody`, so fewer than this will not do. */
#define MAPPED_IDS_MIN 65535

/* The ids inside run from 0 to one less than these. */
struct mapped_ids {
    uint32_t users;
    uint32_t groups;
    struct digest name; /* the same for as long as they stand for the same ids outside */
};

/* If this user has too few, the error says what to change. */
bool user_namespace_count_ids(struct mapped_ids *ids, struct error *error);

/* Runs in a forked child, with every capability of the namespace. */
typedef bool mapped_function(void *context, struct error *error);

struct mapped_child {
    pid_t pid;
    int report; /* where it leaves its error */
};

/* The child dies with the thread that started it, unless it arranges otherwise. */
bool user_namespace_start(mapped_function *function, void *context, struct mapped_child *child,
                          struct error *error);
/* Waits for the child, and gives the function's result. Call it once after every start. */
bool user_namespace_wait(struct mapped_child *child, struct error *error);
/* Both in one. */
bool user_namespace_run(mapped_function *function, void *context, struct error *error);

/* tree_remove() for folders that may hold what subordinate ids own. */
bool tree_remove_mapped(int at, const char *path, struct error *error);
