/* Whom a call to a sandbox acts as. */
#pragma once

#include "server/http/request.h"

/* From ?username=, or else the Authorization header. NULL is the sandbox's own user. */
bool request_user(const struct request *request, char **user, struct error *error);
