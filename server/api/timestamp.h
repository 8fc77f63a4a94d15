/* Times in the API: RFC 3339, to the millisecond. */
#pragma once

#include <stdint.h>

#include "common/files/json.h"

json_t *timestamp_json(uint64_t unix_ms);
/* With any offset. A time before 1970 is 0. */
bool timestamp_parse(const char *text, uint64_t *unix_ms, struct error *error);
