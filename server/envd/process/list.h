/* Finding the commands that were started through this service. */
#pragma once

#include "server/http/request.h"

/*
 * The agent keeps a command's arguments and one tag. This makes a tag that also holds the rest of
 * what List tells. Each of the three may be NULL.
 */
bool process_make_tag(const char *tag, const char *cwd, json_t *envs, char **result,
                      struct error *error);

/* One entry of the agent's list. NULL for a command that has no such tag. */
json_t *process_to_json(struct reader fields);

/* Adds the PID field for a message's `process`, which holds a pid or a tag. */
bool process_select(struct request *request, json_t *message, struct buffer *fields,
                    struct error *error);
