/* Which sandbox and port a request is for, by its routing headers or its host name. */
#pragma once

#include <stdint.h>

#include "common/base/cleanup.h"
#include "common/base/error.h"

#define ENVD_PORT 49983
#define INTERPRETER_PORT 49999

struct addressee {
    char *id; /* NULL if the request is for the server itself */
    uint16_t port;
    char *ticket; /* the name after PORT-ID. in its host, or NULL */
};

/* Each of the three headers may be NULL. The routing headers win over the host. */
bool addressee_parse(const char *host, const char *id, const char *port,
                     struct addressee *addressee, struct error *error);
void addressee_clear(struct addressee *addressee);
#define auto_addressee CLEANUP(addressee_clear)

/* The name or address in HOST[:PORT], in lower case and without brackets. */
char *host_without_port(const char *authority) __attribute__((returns_nonnull));
