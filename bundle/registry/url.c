#include "bundle/registry/url.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/list.h"
#include "common/base/text.h"

bool url_plain_is_asked_for(const struct url *url)
{
    const char *setting = getenv("HARDTACK_PLAIN_HTTP");
    auto_list struct list hosts = {0};
    list_add_split(&hosts, setting ? setting : "", ", ");
    auto_free char *with_port = text_format("%s:%s", url->host, url->port);
    for (size_t i = 0; i < hosts.count; i++) {
        if (strcasecmp(hosts.items[i], url->host) == 0 ||
            strcasecmp(hosts.items[i], with_port) == 0)
            return true;
    }
    return false;
}
