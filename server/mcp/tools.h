/* The tools that a model is offered. One table gives their schemas, and checks their arguments. */
#pragma once

#include "server/mcp/result.h"
#include "server/mcp/work.h"

enum parameter_kind {
    PARAMETER_TEXT,
    PARAMETER_DATA, /* text that may hold a NUL */
    PARAMETER_NUMBER,
};

struct parameter {
    const char *name;
    enum parameter_kind kind;
    const char *description;
    bool is_required;
    const char *choices; /* with commas between; NULL is any */
    json_int_t least;
    json_int_t most;
};

/* What it has added to the result stays if it then fails. */
typedef bool tool_function(struct work *work, struct error *error);

enum tool_effect {
    EFFECT_READS,
    EFFECT_ADDS,
    EFFECT_DESTROYS,
    EFFECT_ANY, /* it runs the model's own program, which may also use the network */
};

struct tool {
    const char *name;
    const char *title;
    tool_function *call;
    enum tool_effect effect;
    const char *description;
    const struct parameter *parameters; /* ends with an empty row */
};

/* NULL if there is none. */
const struct tool *tool_find(const char *name);
json_t *tools_describe(void);
/* An argument that is null counts as absent, as some models have to give every one. */
bool tool_check(const struct tool *tool, json_t *arguments, struct error *error);

/* catalogue.c has these, and ends them with an empty row. */
extern const struct tool tools[];

#define RUN_TIMEOUT_SECONDS 120

tool_function tool_run_command;
tool_function tool_run_code;
tool_function tool_read_file;
tool_function tool_write_file;
tool_function tool_list_files;
tool_function tool_create_sandbox;
tool_function tool_fork_sandbox;
tool_function tool_list_sandboxes;
tool_function tool_kill_sandbox;
