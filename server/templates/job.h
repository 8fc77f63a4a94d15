/* A build under way: a thread, which writes a template and has `hardtack build` make it. */
#pragma once

#include "common/files/json.h"
#include "server/server.h"

/*
 * Returns once the waiting build has begun; 429 if too many have. All that goes wrong later, and
 * all that is wrong with `body`, is told by the build's record, where it can name the step.
 */
bool job_start(const struct server *server, const char *id, json_t *body, struct error *error);
