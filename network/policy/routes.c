#include "network/policy/routes.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

/* Each datagram of a UDP flow is judged, and need not cost a question each. */
#define KNOWN_FOR_MS 1000

bool routes_open(struct routes *routes, struct error *error)
{
    routes->socket = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_ROUTE);
    return routes->socket >= 0 || fail_errno(error, "cannot read the host's routes");
}

static bool ask_kernel(int socket, uint32_t address)
{
    const struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        uint32_t address;
    } question = {
        {.nlmsg_len = sizeof question, .nlmsg_type = RTM_GETROUTE, .nlmsg_flags = NLM_F_REQUEST},
        {.rtm_family = AF_INET, .rtm_dst_len = 32},
        {RTA_LENGTH(sizeof address), RTA_DST},
        htonl(address),
    };
    struct {
        struct nlmsghdr header;
        union {
            struct rtmsg route;
            int error;
        };
    } answer;
    /* The kernel answers before send() returns. We need only the start of what it says. */
    if (send(socket, &question, sizeof question, 0) < 0 ||
        recv(socket, &answer, sizeof answer, 0) != sizeof answer)
        return true;
    if (answer.header.nlmsg_type == NLMSG_ERROR)
        return answer.error != -ENETUNREACH && answer.error != -EHOSTUNREACH;
    return answer.route.rtm_type != RTN_UNICAST;
}

bool routes_is_own(struct routes *routes, uint32_t address)
{
    struct known_route *known = &routes->known[address % COUNT_OF(routes->known)];
    uint64_t now = monotonic_ms();
    if (known->address != address || now >= known->until_ms)
        *known =
            (struct known_route){address, ask_kernel(routes->socket, address), now + KNOWN_FOR_MS};
    return known->is_own;
}
