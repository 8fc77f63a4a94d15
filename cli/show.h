/* A bundle's values as they are safe to print: one line each, with no control characters. */
#pragma once

#include "common/base/units.h"
#include "common/files/json.h"

/* Returned by value, to be a printf argument. What is longer ends in "...". */
struct shown_line {
    char text[1024];
};

struct shown_line show_line(const char *text);

/* These show a member of an object, and "-" if it is missing or of another type. */
struct shown_line show_text_at(const json_t *object, const char *key);
struct shown show_size_at(const json_t *object, const char *key);
