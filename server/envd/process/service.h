/*
 * The service process.Process. The agent holds all there is to know of a command, so one outlives
 * its client, a pause and this server.
 */
#pragma once

#include "server/http/route.h"

handler process_start;
handler process_connect;
handler process_list;
handler process_send_input;
handler process_close_stdin;
handler process_stream_input;
handler process_send_signal;
handler process_update;
