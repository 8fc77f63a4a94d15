/* The network of a bundle that is made of a sandbox. */
#pragma once

#include "common/settings/settings.h"

/* Fills the empty `both` with what the two settings agree to allow. */
bool network_narrower(const struct network_setting *one, const struct network_setting *other,
                      struct network_setting *both, struct error *error);
