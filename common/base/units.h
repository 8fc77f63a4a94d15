/* Numbers, sizes and durations as people write them. The locale plays no part. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"

/* Decimal digits alone. */
bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                  struct error *error);
/* Such as 4096, 512M, 1.5G or 2 GiB. Every unit is a power of 1024. */
bool parse_size(const char *text, uint64_t *bytes, struct error *error);
/* Such as 250ms, 1.5s, 2m, 1h30m or 7d. A bare number counts seconds. */
bool parse_duration(const char *text, uint64_t *ms, struct error *error);

/* Returned by value, so that `show_size(n).text` can be a printf argument. */
struct shown {
    char text[32];
};

struct shown show_size(uint64_t bytes);
struct shown show_duration(uint64_t ms);
/* RFC 3339, in UTC. */
struct shown show_time(uint64_t unix_ms);
