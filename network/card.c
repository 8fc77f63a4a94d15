#include "network/card.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <net/route.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/base/cleanup.h"
#include "common/files/file.h"
#include "network/network.h"

static struct sockaddr address_of(const char *text)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = inet_addr(text)};
    struct sockaddr generic;
    memcpy(&generic, &address, sizeof generic);
    return generic;
}

bool card_raise_loopback(void)
{
    auto_close int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return ioctl(control, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) ==
           0;
}

bool card_configure(void)
{
    /* With IPv6 on, the card would keep looking for routers, and never be idle. */
    file_write_setting(AT_FDCWD, "/proc/sys/net/ipv6/conf/" CARD "/disable_ipv6", "1");
    struct ifreq address = {.ifr_name = CARD, .ifr_addr = address_of(GUEST_ADDRESS)};
    struct ifreq mask = {.ifr_name = CARD, .ifr_netmask = address_of(GUEST_NETMASK)};
    struct ifreq size = {.ifr_name = CARD, .ifr_mtu = GUEST_MTU};
    struct ifreq up = {.ifr_name = CARD, .ifr_flags = IFF_UP | IFF_MULTICAST};
    struct rtentry route = {.rt_dst = address_of("0.0.0.0"),
                            .rt_genmask = address_of("0.0.0.0"),
                            .rt_gateway = address_of(GUEST_GATEWAY),
                            .rt_flags = RTF_UP | RTF_GATEWAY};
    auto_close int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return ioctl(control, SIOCSIFADDR, &address) == 0 &&
           ioctl(control, SIOCSIFNETMASK, &mask) == 0 && ioctl(control, SIOCSIFMTU, &size) == 0 &&
           ioctl(control, SIOCSIFFLAGS, &up) == 0 && ioctl(control, SIOCADDRT, &route) == 0;
}
