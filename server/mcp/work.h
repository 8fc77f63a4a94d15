/* One call of a tool. It has a process to itself, so it may block, and may start supervisors. */
#pragma once

#include "server/mcp/result.h"
#include "server/mcp/session.h"

struct work {
    const struct session *session;
    json_t *arguments; /* they fit the tool */
    int cancel;        /* can be read once the client no longer wants the result */
    struct result result;

    /* Set by work_open(). */
    struct record record;
    struct sandbox sandbox;
    bool started_sandbox;
    bool had_crashed; /* and has now been booted again */
};

const char *work_text(const struct work *work, const char *name, const char *otherwise);
/* Empty if it is absent. */
struct reader work_data(const struct work *work, const char *name);
uint64_t work_number(const struct work *work, const char *name, uint64_t otherwise);

/* Opens the sandbox that the arguments name, or the default one, and has it running. */
bool work_open(struct work *work, struct error *error);

/*
 * Runs a program with the call's timeout and folder, and adds its output and how it ended. With
 * ERROR_NOT_FOUND, the sandbox has no such program.
 */
bool work_run(struct work *work, const struct list *argv, struct reader input, struct error *error);
/* The same for a script, with bash or else sh. */
bool work_run_shell(struct work *work, const char *script, struct reader input,
                    struct error *error);
