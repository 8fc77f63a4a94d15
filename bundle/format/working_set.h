/*
 * The parts of a snapshot's memory that are likely to be needed, in the order of that need. A guest
 * touches its memory at random, so where that is not in the page cache, it would wait for the disk
 * hundreds of times. Told in advance, the disk does all that while the monitor starts.
 *
 * The set is text, "FIRST+COUNT FIRST+COUNT ...", in pieces of 64 KiB. It comes with the bundle and
 * is only a hint: reading ends at the first run that is malformed or beyond a limit.
 */
#pragma once

#include <stdbool.h>

#include "common/base/buffer.h"
#include "common/base/memory.h"

/* What the host's kernel maps around a page that is read, so nothing finer can be observed. */
#define WORKING_SET_PIECE (64 * KIB)
/* The text is read at every restore. A Python with pandas takes a few hundred runs. */
#define WORKING_SET_RUNS_MAX 4096
/* More would push other things out of the page cache, on a guess. */
#define WORKING_SET_SIZE_MAX GIB

/* Adds the runs of pieces that are `wanted`, as far as the limit on runs allows. */
void working_set_add(struct buffer *set, const bool *wanted, size_t count);

struct working_set_reader {
    const char *next;
    uint64_t memory_size;
    uint64_t runs;
    uint64_t total;
};

/* Gives the next run in bytes, which lies within the memory. False at the end. */
bool working_set_next(struct working_set_reader *reader, uint64_t *offset, uint64_t *size);
