/* Which sandboxes a listing asks for. */
#pragma once

#include <stdint.h>

#include "common/files/json.h"

struct filter {
    json_t *metadata; /* each of its members must be there */
    bool running;
    bool paused;
    uint64_t started_after_ms;
};

/* Each is a query's value, decoded once, or NULL. `states` is a list with commas. */
bool filter_parse(const char *metadata, const char *states, const char *started_after,
                  struct filter *filter, struct error *error);
void filter_clear(struct filter *filter);
