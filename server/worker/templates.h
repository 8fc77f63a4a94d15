/*
 * A fleet's templates. Each has one object, {team, name, tags: {TAG: {image, sizes, build,
 * record}}}, and a worker's store follows that whenever a request is about to look. A bundle that
 * came from the fleet also has its image as a name. One that lacks that is not the fleet's yet, and
 * is left alone.
 */
#pragma once

#include "server/fleet/objects.h"
#include "server/server.h"

struct object template_object(const struct server *server, const char *name);
/* In the object's turn. `wanted` is the one tag to fetch, NULL for all, or NO_TAG. */
#define NO_TAG ""
bool template_follow(const struct server *server, const char *name, const struct object *object,
                     const char *wanted, struct error *error);

/* A hook of server/fleet/hooks.h. A NULL name fetches all that the team sees. */
bool templates_fetch(const struct server *server, const char *name, bool wants_all,
                     struct error *error);

/* Frees what has been deleted at other workers. It is a routine's step. */
bool templates_prune(void *server, struct error *error);
/* As a presence holds them. */
json_t *templates_at_hand(const struct server *whole);
