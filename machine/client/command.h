/* Commands in a sandbox. */
#pragma once

#include "common/process/progress.h"
#include "common/settings/settings.h"
#include "machine/client/call.h"

/* The agent enforces a timeout. A guest that has not reported by this much later is given up on. */
#define TIMEOUT_GRACE_MS 5000

struct command {
    const struct list *argv;
    /* Each of these is laid over the sandbox's defaults, and may be NULL. */
    const struct list *env;
    const char *user;
    const char *workdir;
    uint64_t timeout_ms; /* 0 is none */
    uint64_t flags;      /* of enum process_flag */
    uint64_t token;
    const char *tag;
    unsigned rows; /* of its terminal; 0 is the usual */
    unsigned columns;
};

struct outcome {
    bool ended; /* false for one that was left running */
    int status; /* as `run` exits with it: 124 for a timeout */
    uint64_t pid;
    uint64_t flags;
    struct error failure; /* why the program could not be run, if it could not */
};

void outcome_clear(struct outcome *outcome);
#define auto_outcome CLEANUP(outcome_clear)

void command_encode(const struct command *command, struct buffer *request);
/* Reads the RESULT of an EXEC or ATTACH. It fails if that tells of no process. */
bool outcome_read(struct reader result, struct outcome *outcome, struct error *error);
/* Such as "ended with status 7". */
char *outcome_describe(const struct outcome *outcome);

#define CAPTURED_OUTPUT_MAX (16 * MIB)

struct capture {
    struct buffer output;   /* standard output, up to CAPTURED_OUTPUT_MAX */
    struct buffer messages; /* the end of standard output and error together */
    struct task *task;      /* shows them as they come; may be NULL */
};

void capture_clear(struct capture *capture);
#define auto_capture CLEANUP(capture_clear)

/* Reads an EXEC or ATTACH to its end. */
bool call_capture(struct call *call, struct capture *capture, struct outcome *outcome,
                  struct error *error);
/* Runs a command with no input. */
bool command_capture(const struct sandbox *sandbox, const struct command *command,
                     struct capture *capture, struct outcome *outcome, struct error *error);
/* The same, where any status but 0 is a failure, shown with `what`, the command and its output. */
bool command_must_succeed(const struct sandbox *sandbox, const struct command *command,
                          const char *what, struct task *task, struct error *error);
/* Makes that error. */
bool fail_command(struct error *error, const char *what, const struct list *argv,
                  const struct outcome *outcome, const struct capture *capture);
