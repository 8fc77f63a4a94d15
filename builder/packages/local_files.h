/* The files of the template's folder that a package step names. No link leads out of that folder.
 */
#pragma once

#include "builder/packages/job.h"

/* Fills in the job's names, options and local files, following requirements files. */
bool local_files_find(struct job *job, struct error *error);
/* Copies one of them to a new file, unless it has changed since it was found. */
bool local_file_copy(const struct job *job, size_t index, const char *to, struct error *error);
