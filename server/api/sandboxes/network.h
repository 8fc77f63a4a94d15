/* E2B's network settings, as a sandbox's policy. */
#pragma once

#include "server/http/route.h"

/* Reads allow_internet_access and network from a request to create a sandbox. */
bool network_from_request(const struct server *server, json_t *body,
                          const struct network_setting *template, struct record *record,
                          struct error *error);
/* Adds the network in force to a sandbox's description, as allowInternetAccess and network. */
void network_describe(const struct hosted *hosted, json_t *view);

/* PUT /sandboxes/ID/network */
bool network_update(struct request *request, struct error *error);
