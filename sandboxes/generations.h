/*
 * A lasting sandbox's state, which only its engine reads. The record names one generation, so its
 * one rename replaces both of these:
 *
 *     pause-N/    what was saved; generation 0 has none, and begins from the bundle
 *     live-N      what the guest has written since. Its syncs reach this, so it outlives a crash as
 * a real machine's disk does
 */
#pragma once

#include "sandboxes/record.h"

char *pause_name(const struct record *record);
char *live_name(const struct record *record);
/* Gives -1 for generation 0. */
bool pause_open(const struct record *record, int *folder, struct error *error);
/* Replaces whatever has that name with an empty folder. */
bool pause_make(const struct record *record, int *folder, struct error *error);
bool live_exists(const struct record *record);

/* The host's space that both take. */
uint64_t generation_size(const struct record *record);
/* Removes the others, and what a kill has left of any. */
void remove_other_generations(const struct record *record);
