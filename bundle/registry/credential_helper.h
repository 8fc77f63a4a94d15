/* The docker-credential-* programs, which keep secrets in a key ring or get them from a cloud. */
#pragma once

#include "bundle/registry/credentials.h"

/* The helper that a parsed config names for a host, or NULL. */
const char *credential_helper_name(json_t *config, const char *host);

/* The key under which Docker files a host, in helpers and in its config. */
const char *credential_key(const char *host);

/* Leaves `credentials` empty if the helper has none. */
bool credential_helper_get(const char *helper, const char *host, struct credentials *credentials,
                           struct error *error);
bool credential_helper_store(const char *helper, const char *host,
                             const struct credentials *credentials, struct error *error);
bool credential_helper_erase(const char *helper, const char *host, struct error *error);
