#include "common/base/loopback.h"

#include <arpa/inet.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"

bool host_is_loopback(const char *host)
{
    struct in_addr four;
    if (inet_pton(AF_INET, host, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    bool bracketed = host[0] == '[' && text_ends_with(host, "]");
    auto_free char *bare = bracketed ? text_copy_span(host + 1, strlen(host) - 2) : text_copy(host);
    struct in6_addr six;
    if (inet_pton(AF_INET6, bare, &six) == 1)
        return IN6_IS_ADDR_LOOPBACK(&six);
    return strcasecmp(host, "localhost") == 0;
}
