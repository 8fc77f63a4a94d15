/*
 * URLs, as libcurl parses them. Only the tools may call these: the programs that restore and exec
 * do not link that library. Results are the caller's to free.
 */
#pragma once

#include "common/base/error.h"

struct url {
    char *text;  /* whole, as it is requested */
    char *host;  /* an IPv6 address keeps its brackets */
    char *port;  /* the scheme's own where the URL names none */
    char *shown; /* for messages: no user or password, and no query, which may be a signature */
    bool secure;
};

/* Takes http and https only. `text` may be relative to `base`, unless that is NULL. */
bool url_parse(const char *text, const struct url *base, struct url *url, struct error *error);
void url_clear(struct url *url);
#define auto_url __attribute__((cleanup(url_clear)))

bool url_same_origin(const struct url *first, const struct url *second);

/* The host of a URL of any scheme, or NULL. */
char *url_host(const char *text);
/* Its HOST:PORT, or NULL. */
char *url_endpoint(const char *text);
/* Turns each %XX into its byte. */
char *url_decode(const char *text) __attribute__((returns_nonnull));
/* Percent-encodes a value of a query or a form. */
char *url_escape(const char *text) __attribute__((returns_nonnull));
