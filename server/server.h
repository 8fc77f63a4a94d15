/* What every request shares. It is set before the first, and does not change. */
#pragma once

#include "bundle/store/store.h"
#include "server/limits.h"

/* In the store. */
#define SERVER_FOLDER "server"

/* How far the operator lets sandboxes and builds reach. A request can only ask for less. */
enum reach {
    REACH_NONE,
    REACH_INTERNET,
    REACH_PRIVATE /* also the host and the private addresses that a request names */
};

/* none, internet or private. NULL is internet. */
bool reach_parse(const char *text, enum reach *reach, struct error *error);

struct server {
    struct store *store;
    char *key;
    struct digest secret; /* all tokens follow from it; see access.h */

    char *url;    /* where clients find this server, with no slash at the end */
    char *domain; /* what follows PORT-ID. in a sandbox's host name, with the port */
    bool on_loopback;
    bool public_ports; /* an id alone opens them */
    bool quiet;

    struct limits limits;
    enum reach reach;
    bool builds_on_host; /* steps run in namespaces, and not in a guest */
};

void server_clear(struct server *server);
#define auto_server CLEANUP(server_clear)
