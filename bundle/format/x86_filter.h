/*
 * Machine code names what it calls by distance, so the same target reads differently at each call.
 * Turning distances into places lets zstd see the repeats. docs/design/formats.md has the rule.
 */
#pragma once

#include <stddef.h>

/* `size` is a whole number of blocks. Any bytes come back as they were. */
void x86_filter_apply(void *chunk, size_t size);
void x86_filter_undo(void *chunk, size_t size);
