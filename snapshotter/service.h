/* The template's start command, and waiting until it is ready. */
#pragma once

#include "common/settings/settings.h"
#include "machine/client/call.h"

/* Runs `start`, if there is one, and returns once `ready` holds. */
bool service_start(const struct sandbox *sandbox, const struct settings *settings,
                   struct error *error);
/* Fails, with its output, if the start command has ended in a way that it should not have. */
bool service_check(const struct sandbox *sandbox, const struct settings *settings,
                   struct error *error);
/* Runs the template's `on_restore`, if there is one, with the sandbox's variables. */
bool service_on_restore(const struct sandbox *sandbox, const struct settings *settings,
                        const struct list *env, struct error *error);
