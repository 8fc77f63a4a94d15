#pragma once

#include <stdbool.h>

/*
 * By the name alone, without a port: no look-up can make another host count. An IPv6 address may
 * have its brackets.
 */
bool host_is_loopback(const char *host);
