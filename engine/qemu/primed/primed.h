/* The file of a primed monitor as a whole; format.h says what that is. */
#pragma once

#include "engine/qemu/monitor.h"

/* Writes a monitor, whose machine is stopped, to the empty file `to`, and kills it. */
bool primed_write(const struct guest *guest, const struct monitor_plan *plan, int to,
                  struct error *error);
/* Writes instead that this host cannot do that, so that not every start tries it. */
bool primed_write_refusal(const struct monitor_plan *plan, const char *why, int to,
                          struct error *error);

/* False if it is of another boot, QEMU or set of libraries. A refusal gives its reason. */
bool primed_is_current(const struct monitor_plan *plan, int fd, struct error *refusal);

/* A file that holds the loader's program, or -1 with errno set. */
int primed_open_loader(void);
