/* The little that package settings need of URLs. Results are the caller's to free. */
#pragma once

/* HOST:PORT of an http, https or proxy URL, or NULL. A proxy's may have no scheme. */
char *url_endpoint(const char *url);
/* The host alone, or NULL. */
char *url_host(const char *url);
/* The password as the URL spells it, or NULL. */
char *url_password(const char *url);
char *url_without_credentials(const char *url) __attribute__((returns_nonnull));
/* Turns each %XX into its byte. */
char *url_decode(const char *text) __attribute__((returns_nonnull));
