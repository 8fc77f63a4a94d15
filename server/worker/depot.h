/* The fleet's part of a registry: one repository for each team. An image is HOST/NAME@DIGEST. */
#pragma once

#include <stdatomic.h>

#include "server/server.h"

/* A verb of hardtack-tools: ID REMOTE pushes a paused sandbox, and IMAGE pulls one. */
#define STOW_VERB "stow"

/* Also that no request could name what is there. */
bool depot_check(const struct server *server, struct error *error);
char *depot_image(const struct server *server, const struct digest *digest);

bool depot_push_bundle(const struct server *server, const struct digest *bundle,
                       struct digest *pushed, struct error *error);
/* Early. The store gets the image as a name of the bundle. */
bool depot_pull_bundle(const struct server *server, const char *image, struct error *error);

/* Of sandboxes, that are under way. */
extern atomic_int depot_pushes;
/* The sandbox is paused, and stays so, on both sides. */
bool depot_push_sandbox(const struct server *server, const char *id, char **image,
                        struct error *error);
bool depot_pull_sandbox(const struct server *server, const char *image, struct error *error);

/* For a sandbox's image that nothing names any longer. An empty one is no matter. */
void depot_discard(const char *image);
/* Deletes those, where the registry lets it. It is a routine's step. */
bool depot_tidy(void *unused, struct error *error);
