/*
 * Copy-on-write layers of a disk, in the plainest form of qcow2: version 3, clusters of 64 KiB, and
 * no name of any other file. What a monitor wrote is not trusted, so only its clusters are kept,
 * and every overlay that is stored was written here.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"

/* Refuses an overlay that is not of the plain form, or is for a disk of another size. */
bool overlay_check(int fd, uint64_t disk_size, struct error *error);

/* Writes to the empty file `to` one overlay with the effect of `layers`, lowest first; or of none.
 */
bool overlay_merge(const int *layers, size_t count, uint64_t disk_size, int to,
                   struct error *error);

/* Writes an overlay's clusters into a raw image of the disk. */
bool overlay_apply(int layer, uint64_t disk_size, int image, struct error *error);

/* Writes to the empty file `to` the overlay that turns the raw image `before` into `after`. */
bool overlay_of_difference(int before, int after, uint64_t disk_size, int to, struct error *error);
