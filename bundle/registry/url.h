/* Which registries may be spoken to in the clear. */
#pragma once

#include "common/files/url.h"

/* Whether the user has asked for plain HTTP to this host, in HARDTACK_PLAIN_HTTP. */
bool url_plain_is_asked_for(const struct url *url);
