/* IPv4 addresses, in the host's byte order, and what lies behind them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define IPV4(a, b, c, d) ((uint32_t)(a) << 24 | (uint32_t)(b) << 16 | (uint32_t)(c) << 8 | (d))

/* The numbers of network.h's GUEST_ADDRESS and its neighbours. */
#define IP_GUEST IPV4(10, 0, 2, 15)
#define IP_GUEST_MASK IPV4(255, 255, 255, 0)
#define IP_GATEWAY IPV4(10, 0, 2, 2)
#define IP_RESOLVER IPV4(10, 0, 2, 3)
#define IP_LOOPBACK IPV4(127, 0, 0, 1)

enum address_kind {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,
    ADDRESS_LINK_LOCAL, /* where clouds hand out credentials */
    ADDRESS_HOST,       /* one of the host's own; only its routing table can tell */
    ADDRESS_LOOPBACK,
    ADDRESS_RESERVED, /* multicast, broadcast and the like, which nothing opens */
};

enum address_kind address_kind(uint32_t address);
/* Whether all of the range lies in one block that is not public. */
bool range_is_closed(uint32_t address, uint32_t mask);
bool range_is_link_local(uint32_t address, uint32_t mask);

/*
 * A group's member has an address that follows from its name alone, so it holds across a pause and
 * needs no table. They lie in 240.0.0.0/5, which no real network uses.
 */
uint32_t peer_address(const char *name);
bool address_is_peer(uint32_t address);

struct address_text {
    char text[sizeof "255.255.255.255"];
};

struct address_text address_show(uint32_t address);
