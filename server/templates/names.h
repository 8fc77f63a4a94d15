/* From the names that clients give templates to the store's bundles. */
#pragma once

#include "server/server.h"

struct template_names {
    char *reference; /* in the store */
    char *id;        /* its templateID */
    char *alias;     /* may be NULL */
};

/* ERROR_NOT_FOUND, with the command that builds it, if there is none. */
bool template_resolve(const struct server *server, const char *name, struct template_names *names,
                      struct error *error);
void template_names_clear(struct template_names *names);
#define auto_template_names CLEANUP(template_names_clear)
