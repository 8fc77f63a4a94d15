/* The host's apt on a state of its own, to ask a signed archive what it offers. It needs no root.
 */
#pragma once

#include "bundle/store/store.h"
#include "common/base/buffer.h"
#include "common/base/list.h"

struct host_apt {
    struct scratch scratch;
    int folder; /* the same, once open */
};

/* `sources` are "URL SUITE COMPONENT...". Their signatures must be the distribution's. */
bool host_apt_open(struct store *store, const char *distribution, const struct list *sources,
                   struct host_apt *apt, struct error *error);
/* Runs apt-get or apt-cache, and adds what it prints to `output`. */
bool host_apt_run(const struct host_apt *apt, const struct list *argv, struct buffer *output,
                  struct error *error);
void host_apt_clear(struct host_apt *apt);
#define auto_host_apt CLEANUP(host_apt_clear)
