/*
 * The guest's TCP connections to the outside, each with a site reader on the bytes that it sends.
 *
 * The guest makes its own segments, so it could try to show the reader other bytes than libslirp
 * takes. Hence a flow begins with libslirp's answer to a SYN, and no bytes pass without a flow.
 * While the reader still reads, segments pass only in order, and bytes are kept until libslirp has
 * acknowledged them, so that none can be sent again with other contents.
 *
 * A flow that needs no name is read too, but never hindered, because the rules may yet change.
 */
#pragma once

#include "network/filter/packet.h"

/* Several times what libslirp has descriptors for. Beyond it, the longest idle one is forgotten. */
#define FLOWS_MAX 4096
#define FLOW_BUCKETS 256

struct filter;

struct flows {
    struct flow *buckets[FLOW_BUCKETS];
    size_t count;
    uint64_t clock;
};

/* Each says whether the TCP segment may pass. The first refuses a connection where it must. */
bool flows_from_guest(struct filter *filter, const struct packet *packet);
bool flows_from_stack(struct filter *filter, const struct packet *packet);
/* Resets those that now need a name, and have shown another. */
void flows_review(struct filter *filter);
void flows_clear(struct flows *flows);
