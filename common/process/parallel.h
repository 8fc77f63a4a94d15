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

/* Each worker holds a few MiB, and beyond this many the disk is the limit. */
#define WORKERS_MAX 16

/* `worker` is below WORKERS_MAX, and no two jobs run with the same one at once. */
typedef bool worker_job(void *context, size_t number, size_t worker, struct error *error);

/* parallel_for() for jobs that keep buffers from one to the next. */
bool workers_run(size_t count, worker_job *job, void *context, struct error *error);
