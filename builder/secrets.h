/* The secrets that a build was given. */
#pragma once

#include "builder/build.h"
#include "builder/steps/context.h"

/* Reads each once, as its file may be a pipe, and before any `copy` could take one. */
bool secrets_read(struct build *build, struct error *error);
/* NULL if it was not given, or its file is missing. */
const struct secret *secrets_find(const struct build *build, const char *id);
bool secrets_check_given(const struct build *build, const struct list *ids, struct error *error);
/* `copy` leaves out the file that --secret names, but that may be a pipe, or have a twin. */
bool secrets_refuse_copies(const struct build *build, const struct context_files *files,
                           struct error *error);
void secrets_clear(struct build *build);
