/* For connections that the host itself makes, to where someone else has pointed it. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* Whether it is on the internet, and not this host's own. False when in doubt. */
bool socket_address_is_public(const struct sockaddr *address);
