/* Carries a request to a port of its sandbox, and the reply back, each as it comes. */
#pragma once

#include "server/http/request.h"

bool proxy_carry(struct request *request, struct error *error);
