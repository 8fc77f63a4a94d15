/* How a fleet's server tells a gateway to ask another; see server/fleet/relay.h. */
#pragma once

#include "server/http/request.h"

/* `worker` is this server's name, or NULL at a gateway. */
bool relay_check_addressee(const struct request *request, const char *worker, struct error *error);
/* Adds RELAY_ELSEWHERE, and is true, if the request has failed in that way. */
bool relay_note_elsewhere(struct request *request);
