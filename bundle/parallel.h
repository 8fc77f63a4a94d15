/* One job for each number below a count, on every core. The threads are gone when it returns. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* Each worker holds a few MiB, and beyond this many the disk is the limit. */
#define WORKERS_MAX 16

/* `worker` is below WORKERS_MAX, and no two jobs run with the same one at once. */
typedef bool parallel_job(void *context, size_t number, size_t worker, struct error *error);

/* After a failure no new job starts, and the first error is kept. */
bool parallel_run(size_t count, parallel_job *job, void *context, struct error *error);
