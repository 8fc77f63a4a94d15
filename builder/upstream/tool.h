/* Asking a program of the host for its settings, which are KEY=VALUE. */
#pragma once

#include "bundle/store/store.h"
#include "common/base/list.h"

struct tool {
    const char *name;
    const char *keys;       /* a pattern for those that matter */
    const char *prefix;     /* of its variables */
    const char *index_sign; /* a file that matches this may name an index */
    const char *own_files;  /* beside the program, or those that a version manager's shim runs */
    struct list question;
    void (*parse)(const char *report, struct list *settings);
    struct list files; /* where else it may find settings */
};

/* Asking takes longer than all the rest of a small build, so an answer with no secret is kept. */
bool tool_ask(struct store *store, struct tool *tool, struct list *settings, struct error *error);

/* Sets the pair if it has a value, and its key matches the pattern. */
void setting_take(const char *keys, const char *pair, struct list *settings);
/* The same for variables, which come before files and need no program to read them. */
void settings_take_variables(const char *keys, const char *prefix, struct list *settings);
