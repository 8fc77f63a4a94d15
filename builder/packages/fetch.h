/* Bringing pinned Debian packages into the store, from the host's mirrors or the snapshot archive.
 */
#pragma once

#include "builder/packages/packages.h"

/*
 * Fetches the pins of an entry that the store lacks and that lie in a distribution's archive.
 * `mirror`, unless NULL, is the author's own, and serves the sources spelt "mirror:PATH".
 */
bool fetch_pins(const struct packages *packages, const struct lock_entry *entry, const char *mirror,
                struct error *error);

/* Gives a read-only descriptor. A file that is not at hand is an error that names the way out. */
bool pin_open(const struct packages *packages, const struct pin *pin, int *fd, struct error *error);
/* Whether the file is at hand. */
bool pin_is_present(const struct packages *packages, const struct pin *pin);

#define PIN_GONE_HINT                                                                              \
    "`hardtack lock --update` pins what is on offer now; or set HARDTACK_DOWNLOADS to a folder "   \
    "that still holds the file"
