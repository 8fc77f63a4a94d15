/* Many like jobs on a few threads. */
#pragma once

#include <stddef.h>

#include "common/base/error.h"

typedef bool parallel_job(void *context, size_t index, struct error *error);

/*
 * Runs the job for each index below `count`, starting them in order, on at most `width` threads, of
 * which the caller's is one. A width of 0 is the number of processors. After the first failure,
 * which is the one reported, no job is started.
 */
bool parallel_for(size_t count, size_t width, parallel_job *job, void *context,
                  struct error *error);
