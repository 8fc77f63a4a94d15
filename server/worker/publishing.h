/* Changes to the templates of templates.h. Both are hooks of server/fleet/hooks.h. */
#pragma once

#include "server/server.h"
#include "server/templates/history.h"

bool templates_publish(const struct server *server, const struct build_record *record,
                       struct error *error);
bool templates_withdraw(const struct server *server, const char *name, const char *tag, bool *found,
                        struct error *error);
