#pragma once

#include "server/http/route.h"

extern const struct route api_routes[];  /* for the server itself */
extern const struct route envd_routes[]; /* for a sandbox's commands and files */
extern const struct route port_routes[]; /* for its other ports */
