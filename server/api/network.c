#include "server/api/network.h"

#include "server/http/members.h"

bool network_from_request(const struct server *server, json_t *body, struct record *record,
                          struct error *error)
{
    bool internet = server->reach != REACH_NONE;
    if (!member_flag(body, "allow_internet_access", &internet, error))
        return false;
    record->network_trusted = true;
    record->network.mode =
        internet && server->reach != REACH_NONE ? NETWORK_INTERNET : NETWORK_NONE;
    return true;
}

void network_describe(const struct hosted *hosted, json_t *view)
{
    json_object_set_new(view, "allowInternetAccess",
                        json_boolean(hosted->record.network.mode == NETWORK_INTERNET));
}
