/*
 * One client's session. Its sandboxes are ordinary ones of the store with the label mcp=NAME, and
 * it sees no others. Nothing else is kept, so each call can be a process of its own.
 */
#pragma once

#include "runtime-min/options.h"
#include "sandboxes/lasting.h"

struct session {
    struct store *store;
    const char *name;
    bool keeps_sandboxes;

    const char *template; /* NULL is the best that the store has */
    struct start_options start;
    struct command_options defaults;
    uint64_t timeout_ms;
    uint64_t sandboxes_max;
    uint64_t output_limit;

    int lock; /* a file whose lock is held while sandboxes are counted and made */
};

/* The name that its default sandbox has in the store. */
char *session_default_name(const struct session *session);
/* A NULL `id` is the default sandbox. ERROR_NOT_FOUND if it is not there, or is another's. */
bool session_find(const struct session *session, const char *id, struct record *record,
                  struct error *error);
/* The oldest first. */
void session_list(const struct session *session, struct list *ids);

/* Fails unless there is room for so many more. It stays theirs until session_unlock(). */
bool session_reserve(const struct session *session, uint64_t count, struct error *error);
void session_unlock(const struct session *session);
/* `template` may be NULL. */
bool session_create(const struct session *session, const char *template, struct record *record,
                    struct error *error);
/* Finds the default sandbox, or else starts it. */
bool session_default(const struct session *session, struct record *record, bool *started,
                     struct error *error);

/* Answers on standard input and output until the input has ended and every call has its reply. */
bool session_serve(struct session *session, struct error *error);
