/*
 * What each line from an MCP client asks for. This keeps no state and does no work. Clients that
 * begin with `initialize` are served, and also those that name their revision in every request.
 */
#pragma once

#include "server/lines.h"
#include "server/mcp/tools.h"

/* A file of tens of megabytes fits, which is far more than a model writes. */
#define MESSAGE_SIZE_MAX (64 * MIB)

/* At most one of `reply`, `tool` and `cancelled` is set. All but `reply` are parts of `json`. */
struct message {
    json_t *json;
    json_t *id;
    bool names_revision;

    json_t *reply; /* to be sent at once */

    const struct tool *tool; /* to be called, with arguments that fit it */
    json_t *arguments;
    json_t *progress_token;

    json_t *cancelled; /* the id of a request that is no longer wanted */
};

void message_read(const struct lines *lines, struct message *message);
void message_clear(struct message *message);
#define auto_message CLEANUP(message_clear)

/* The reply that carries a result, which it takes over. */
json_t *message_answer(const struct message *message, json_t *result);
