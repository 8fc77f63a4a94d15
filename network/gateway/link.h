/* The wire to the guest. It never blocks, and drops what the guest is too slow to take. */
#pragma once

#include "common/base/buffer.h"
#include "network/network.h"

/* Called with each frame that is received. */
typedef void frame_receiver(void *context, const void *frame, size_t size);

struct link {
    enum network_link kind;
    int fd;
    struct buffer input;
    struct buffer output;
};

/* False once the link has closed, or has carried something that is no frame. */
bool link_receive(struct link *link, frame_receiver *receiver, void *context);
void link_send(struct link *link, const void *frame, size_t size);
/* Writes what it can of what link_send() gathered, and has the loop watch the link. */
void link_flush(struct link *link);
