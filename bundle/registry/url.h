/* What the client needs to know of a URL. libcurl parses them, so that both see the same host. */
#pragma once

#include "common/error.h"

struct url {
    char *text;  /* whole, as it is requested */
    char *host;  /* an IPv6 address keeps its brackets */
    char *port;  /* the scheme's own where the URL names none */
    char *shown; /* for messages: no password, and no query, which may be a signature */
    bool secure;
};

/* Takes http and https only. `text` may be relative to `base`, unless that is NULL. */
bool url_parse(const char *text, const struct url *base, struct url *url, struct error *error);
void url_clear(struct url *url);
#define auto_url __attribute__((cleanup(url_clear)))

bool url_same_origin(const struct url *first, const struct url *second);

/* Whether the user has asked for plain HTTP to this host, in HARDTACK_PLAIN_HTTP. */
bool url_plain_is_asked_for(const struct url *url);

/* Percent-encodes a value of a query or a form. */
char *url_escape(const char *text) __attribute__((returns_nonnull));
