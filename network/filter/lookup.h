/* What the filter asks of the host's resolver, and what comes back. */
#pragma once

#include "network/filter/dns.h"

/* What a server sends without falling back on TCP, and more. */
#define LOOKUP_REPLY_MAX 4096

struct lookup {
    struct dns_query query;
    uint16_t guest_port; /* 0 if the filter asks for itself */
};

/* It repeats the question, so the filter keeps no table of those under way. */
struct lookup_result {
    struct lookup lookup;
    enum dns_status status;
    uint32_t addresses[DNS_ADDRESSES_MAX];
    size_t address_count;
    /* The server's own reply, for types other than A. */
    unsigned char reply[LOOKUP_REPLY_MAX];
    size_t reply_size;
};
