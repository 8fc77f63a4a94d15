/* Gives another process's network namespace the interface that a guest has. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/base/list.h"
#include "network/gateway/relay.h"

/*
 * Each read of `*link` is one frame. The relay gets a listener for each of `services` (which may be
 * NULL) that names a port of the loopback. The caller closes them all, even after a failure.
 */
bool interface_create(pid_t process, const struct list *services, int *link, struct relay *relay,
                      struct error *error);
