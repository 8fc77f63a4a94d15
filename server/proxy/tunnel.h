/* After a 101, as for a WebSocket: bytes both ways, until either side hangs up. */
#pragma once

#include "server/http/request.h"
#include "server/proxy/port_call.h"

/* Once the reply is sent, this takes over the guest's connection and what has come on it. */
void reply_with_tunnel(struct request *request, struct port_call *call);
