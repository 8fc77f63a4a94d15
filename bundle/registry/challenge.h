/* The WWW-Authenticate header (RFC 9110, section 11). */
#pragma once

#include "common/base/list.h"

/* Finds the challenge of one scheme, and adds its parameters as name=value, names in lower case. */
bool challenge_find(const char *header, const char *scheme, struct list *parameters);
