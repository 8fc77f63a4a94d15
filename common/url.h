/*
 * URLs, as libcurl parses them. Only the tools may call these: the programs that restore and exec
 * do not link that library. Results are the caller's to free.
 */
#pragma once

#include "common/error.h"

/* The host of a URL of any scheme, or NULL. */
char *url_host(const char *text);
/* Its HOST:PORT, or NULL. */
char *url_endpoint(const char *text);
/* Turns each %XX into its byte. */
char *url_decode(const char *text) __attribute__((returns_nonnull));
