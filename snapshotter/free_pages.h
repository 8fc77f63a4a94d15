/* Clears the pages that a stopped guest's kernel holds free, so that they are not published. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* `note` is a physical address. With none, or one that is not understood, nothing is cleared. */
bool free_pages_clear(int memory, uint64_t size, uint64_t note, uint64_t *cleared,
                      struct error *error);
