/* The Range header. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct byte_range {
    uint64_t offset;
    uint64_t size; /* 0 if all that is asked for lies past the end */
};

/* False for anything but one range of bytes, which HTTP lets a server answer with the whole. */
bool range_parse(const char *header, uint64_t total, struct byte_range *range);
