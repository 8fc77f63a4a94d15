/*
 * One HTTP request to a port of a guest, and its reply. It needs no HTTP server: the caller writes
 * the request's bytes, which should say `Connection: close`, and then reads.
 */
#pragma once

#include "machine/client/call.h"
#include "server/proxy/reply_parser.h"

/* What is kept of a reply while the guest is not taking the rest of the request. */
#define EARLY_REPLY_MAX (16 * MIB)
/* How long a guest may take none of a request. A client that is held up cannot be seen to leave. */
#define GUEST_READER_SECONDS 600

struct port_call {
    const struct sandbox *sandbox;
    uint16_t port;
    int watched; /* once the peer of this socket hangs up, waits fail with ECONNABORTED; or -1 */
    struct reply_parser reply;

    struct call call;   /* its deadline, if set, ends waits with ETIMEDOUT */
    struct buffer body; /* what has come and was not yet read */
    uint64_t frames_sent;
    bool ended;
};

static inline struct port_call port_call_to(const struct sandbox *sandbox, uint16_t port)
{
    return (struct port_call){.sandbox = sandbox, .port = port, .watched = -1, .call = CALL_INIT};
}

/*
 * The first one connects, and does not wait to hear how that went: a closed port is ECONNREFUSED
 * here or later. Once the guest has refused the request, the rest of it is dropped.
 */
bool port_call_send(struct port_call *call, const void *data, size_t size, struct error *error);
/* After the whole request. Waits until `reply` has its status and headers. */
bool port_call_await_head(struct port_call *call, struct error *error);
/* Waits for more of the body and adds it. At the end it adds none. */
bool port_call_read(struct port_call *call, struct buffer *bytes, struct error *error);

/* Closes the guest's connection; at once, if its reply has not ended. */
void port_call_close(struct port_call *call);
#define auto_port_call CLEANUP(port_call_close)
