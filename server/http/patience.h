/*
 * How long a client may keep the server waiting. libmicrohttpd counts from the last byte, so its
 * clock is stopped while it is the server that takes the time.
 */
#pragma once

#include <microhttpd.h>

#define FIRST_REQUEST_SECONDS 30
/* For another request, or more of a body. Longer than the SDKs' pools keep a connection. */
#define IDLE_SECONDS 330
/* To read more of a stream. */
#define READER_SECONDS 600

static inline void patience_suspend(struct MHD_Connection *connection)
{
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
}

static inline void patience_restart(struct MHD_Connection *connection, unsigned seconds)
{
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}
