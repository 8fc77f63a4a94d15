/* libcurl handles, set up with the host's proxies and certificate authorities. */
#pragma once

#include <curl/curl.h>

#include "bundle/registry/url.h"

struct route {
    const char *proxy;   /* NULL obeys the environment; "" is none */
    const char *ca_file; /* more authorities to trust; may be NULL */
    bool to_mirror;      /* the host chose where it goes, so restriction.h does not apply */
};

/* A handle for the URL, from a pool that keeps connections open between requests and threads. */
bool connection_take(const struct url *url, const struct route *route, CURL **handle,
                     struct error *error);
void connection_return(CURL **handle);
#define auto_connection __attribute__((cleanup(connection_return)))

/* Who issued the certificate that the server shows, or NULL. It sends no request. */
char *connection_find_issuer(const struct url *url, const struct route *route);
