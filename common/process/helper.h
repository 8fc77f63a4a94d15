/* The programs that `hardtack` hands verbs to. */
#pragma once

#include "common/base/error.h"

/* Finds one relative to this program, so that an installation works under any prefix. */
bool helper_find(const char *name, char **path, struct error *error);
