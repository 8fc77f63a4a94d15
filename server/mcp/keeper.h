/* A process that kills a session's sandboxes once the session is gone, even by SIGKILL. */
#pragma once

#include "server/mcp/session.h"

/* It acts when every process that holds `tether` has ended. */
bool keeper_start(const struct session *session, int *tether, struct error *error);
/* Has it act now, and waits until it is done. A tether of -1 is none. */
void keeper_finish(int *tether);
