/* What the project adds to jansson. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"
#include "common/base/list.h"

/* Duplicate keys are refused. `what` names the document in the error. */
bool json_parse(const void *data, size_t size, const char *what, json_t **value,
                struct error *error);
bool json_read_file(int at, const char *path, size_t limit, json_t **value, struct error *error);

/* json_unpack() with the error contract. Strings stay borrowed from `value`. */
bool json_take_apart(json_t *value, const char *what, struct error *error, const char *format, ...);

/* Compact and with sorted keys, so that equal values give equal bytes. */
char *json_canonical(const json_t *value) __attribute__((returns_nonnull));
/* Prints a verb's result on standard output. */
void json_print(const json_t *value);

/* A string from any bytes, with U+FFFD for what is not UTF-8. NULL gives null. */
json_t *json_from_text(const char *text);
json_t *json_from_bytes(const char *bytes, size_t size);

/* An array of strings. A missing or null `array` adds nothing. */
json_t *json_from_list(const struct list *list);
bool json_to_list(const json_t *array, const char *what, struct list *list, struct error *error);
/* An object of strings, and a list of NAME=VALUE. */
json_t *json_from_pairs(const struct list *pairs);
bool json_to_pairs(json_t *object, const char *what, struct list *pairs, struct error *error);
