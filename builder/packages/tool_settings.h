/* How the host's pip and npm are set up, from their files and variables. */
#pragma once

#include "common/cleanup.h"
#include "common/list.h"

/* pip's settings that are about the way to an index. */
#define PIP_KEY_COUNT 7
extern const char *const pip_keys[PIP_KEY_COUNT];

/* Each is a list of KEY=VALUE. */
struct tool_settings {
    struct list pip;
    struct list npm;
};

void tool_settings_read(struct tool_settings *tools);
void tool_settings_clear(struct tool_settings *tools);
#define auto_tool_settings CLEANUP(tool_settings_clear)

/* Such as PIP_INDEX_URL, for "PIP_" and "index-url". */
char *variable_of(const char *prefix, const char *key, int (*change_case)(int));
