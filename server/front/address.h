/* Where the server listens, and how clients are told of it. */
#pragma once

#include <sys/socket.h>

#include "server/server.h"

#define LISTEN_DEFAULT "127.0.0.1:49980"

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
    char host[256]; /* as a URL spells it; localhost for an address that means all */
    uint16_t port;
    bool is_loopback;
};

/* PORT, HOST:PORT or [ADDRESS]:PORT. */
bool address_parse(const char *text, struct address *address, struct error *error);
/* A port of 0 becomes the one that the system chose. */
bool address_listen(struct address *address, int *listener, struct error *error);

/* Sets the server's url and domain. `url` and `domain` are the operator's, or NULL. */
bool address_name(const struct address *address, bool tls, const char *url, const char *domain,
                  struct server *server, struct error *error);
