/* Lets many first runs do a host's own work for a part of a bundle once. */
#pragma once

#include "bundle/store/store.h"

/* `how` is F_OFD_SETLKW or F_OFD_SETLK. Closing `lock` releases it. */
bool part_lock(struct store *store, const struct digest *part, int how, int *lock,
               struct error *error);
