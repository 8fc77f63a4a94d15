/* A first pass over a file: which blocks hold data, and where chunks of them should end. */
#pragma once

#include "bundle/format/recipe.h"

struct scan {
    uint64_t size;
    struct extents extents;
    uint64_t *marks; /* for each block of the stream, a quick hash that is never 0 */
};

/* A descriptor of -1 is an empty file. */
bool scan_file(int fd, struct scan *scan, struct error *error);
void scan_clear(struct scan *scan);
#define auto_scan CLEANUP(scan_clear)

/* Reads whole blocks, with zeros for what lies past the file's end. Sets errno. */
bool blocks_read(int fd, uint64_t block, uint64_t count, void *data);
/* The same for blocks of the stream. */
bool stream_read(int fd, const struct extents *extents, uint64_t position, uint64_t count,
                 void *data);

/*
 * The length of the piece that starts at `start`, at most `longest`. A piece ends with a mark that
 * is greater than every other within `reach` of it. That depends on nothing further away, so an
 * edit moves no distant cut, and lengths keep close to their mean of 2 * reach + 1.
 */
size_t cut_length(const uint64_t *marks, size_t count, size_t start, size_t reach, size_t longest);
