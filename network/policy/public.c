#include "network/policy/public.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "network/policy/address.h"
#include "network/policy/routes.h"

static bool is_public_v4(uint32_t address)
{
    if (address_kind(address) != ADDRESS_PUBLIC)
        return false;
    auto_error struct error ignored = {0};
    struct routes routes = {0};
    bool is_public = routes_open(&routes, &ignored) && !routes_is_own(&routes, address);
    close_fd(&routes.socket);
    return is_public;
}

static struct in6_addr v6_of(const struct sockaddr *address)
{
    struct sockaddr_in6 whole;
    memcpy(&whole, address, sizeof whole);
    return whole.sin6_addr;
}

/* Global unicast is 2000::/3. Teredo and 6to4 lie inside it, and lead to any IPv4 address. */
static bool is_public_v6(struct in6_addr address)
{
    const uint8_t *bytes = address.s6_addr;
    struct ifaddrs *interfaces = NULL;
    if ((bytes[0] & 0xe0) != 0x20 || memcmp(bytes, "\x20\x01\0\0", 4) == 0 ||
        memcmp(bytes, "\x20\x02", 2) == 0 || getifaddrs(&interfaces) < 0)
        return false;
    bool is_own = false;
    for (const struct ifaddrs *next = interfaces; next; next = next->ifa_next) {
        if (next->ifa_addr && next->ifa_addr->sa_family == AF_INET6)
            is_own |= memcmp(v6_of(next->ifa_addr).s6_addr, bytes, sizeof address) == 0;
    }
    freeifaddrs(interfaces);
    return !is_own;
}

bool socket_address_is_public(const struct sockaddr *address)
{
    if (address->sa_family != AF_INET)
        return address->sa_family == AF_INET6 && is_public_v6(v6_of(address));
    struct sockaddr_in whole;
    memcpy(&whole, address, sizeof whole);
    return is_public_v4(ntohl(whole.sin_addr.s_addr));
}
