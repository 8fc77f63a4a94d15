/* parallel_for() for jobs that keep buffers from one to the next. */
#pragma once

#include "common/process/parallel.h"

/* Each worker holds a few MiB, and beyond this many the disk is the limit. */
#define WORKERS_MAX 16

/* `worker` is below WORKERS_MAX, and no two jobs run with the same one at once. */
typedef bool worker_job(void *context, size_t number, size_t worker, struct error *error);

bool workers_run(size_t count, worker_job *job, void *context, struct error *error);
