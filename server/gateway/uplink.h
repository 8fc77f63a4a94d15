/* One request to a worker, on a connection of its own. */
#pragma once

#include "server/fleet/objects.h"
#include "server/proxy/reply_parser.h"

struct uplink {
    int socket;
    int client; /* once its peer hangs up, waits fail with ECONNABORTED; or -1 */
    char worker[64];
    char address[256];
    struct reply_parser reply;
    struct buffer body; /* what has come and was not yet read */
    bool has_heard;
};

#define UPLINK_INIT                                                                                \
    {                                                                                              \
        -1, -1                                                                                     \
    }

/* After a failure the worker has got nothing. Every failure of a link is a 502. */
bool uplink_open(struct uplink *link, const struct object *worker, struct error *error);
/* Once the worker has refused the request, the rest of it is dropped. */
bool uplink_send(struct uplink *link, const char *data, size_t size, struct error *error);
/* Waits for more of the reply, and takes it. */
bool uplink_receive(struct uplink *link, struct error *error);
/* Takes the rest of the reply. Unless that is a 200, it becomes the failure. `json` may be NULL. */
bool uplink_read_json(struct uplink *link, json_t **json, struct error *error);
/* Asks it, whatever its lease says. */
bool worker_answers(const char *name, const char *address);
/* For a wait that has been long: fails if the worker has fallen silent, and does not answer. */
bool uplink_check(const struct uplink *link, struct error *error);
void uplink_close(struct uplink *link);

#define UPLINK_CHECK_MS 2000
