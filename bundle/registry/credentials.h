/* Registry credentials, where Docker and Podman keep them: config files and credential helpers. */
#pragma once

#include "common/files/json.h"

/* All NULL where there are none. */
struct credentials {
    char *user;
    char *password;
    char *identity_token; /* an OAuth refresh token, in place of the two above */
    char *registry_token; /* a bearer token, to be sent as it is */
};

/* `repository` may be NULL. Podman's files can hold an entry for one namespace of a host. */
bool credentials_find(const char *host, const char *repository, struct credentials *credentials,
                      struct error *error);

/* Looks in the `auths` of one parsed config. */
bool credentials_from_config(json_t *config, const char *host, const char *repository,
                             struct credentials *credentials, struct error *error);

/*
 * Gives them to Docker's helper, or else writes them to its config, and says where they went.
 * With no `credentials`, it takes the host's entry out. All else in the file stays.
 */
bool credentials_save(const char *host, const struct credentials *credentials, char **place,
                      struct error *error);

/* USER:PASSWORD in base64. */
char *credentials_encode(const struct credentials *credentials) __attribute__((returns_nonnull));

void credentials_clear(struct credentials *credentials);
#define auto_credentials __attribute__((cleanup(credentials_clear)))
