/* What the lean kernel adds to kernel_pin() and kernel_open(). */
#pragma once

#include "builder/packages/packages.h"

/* `kernel->package`, the source, is pinned already. */
bool lean_kernel_pin(const struct packages *packages, struct pinned_kernel *kernel,
                     struct error *error);
bool lean_kernel_open(const struct packages *packages, const struct pinned_kernel *kernel, int *fd,
                      struct error *error);
