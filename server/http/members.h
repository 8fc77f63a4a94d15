/*
 * Members of a request's JSON object. One that is absent or null leaves the result as it is, and
 * one of the wrong kind is an ERROR_USAGE that names it. A NULL `object` has no members.
 */
#pragma once

#include <stdint.h>

#include "common/files/json.h"

/* Merging environments takes quadratic time, which is nothing at this size. */
#define VARIABLE_COUNT_MAX 4096

/*
 * A newer SDK may ask for more, and must not be left to believe that it got it. So a member that is
 * not among `known`, which spaces separate, is a 501 unless it is blank.
 */
bool members_are_known(json_t *object, const char *known, struct error *error);
/* Absent, null, or an empty list or object. */
bool member_is_blank(json_t *value);
/* For all that goes into a sandbox's record, which cannot be read if it grows too large. */
bool member_fits(json_t *value, const char *name, uint64_t limit, struct error *error);

/* Borrowed from `object`. */
bool member_text(json_t *object, const char *key, const char **text, struct error *error);
bool member_object(json_t *object, const char *key, json_t **value, struct error *error);
bool member_array(json_t *object, const char *key, json_t **value, struct error *error);

bool member_flag(json_t *object, const char *key, bool *flag, struct error *error);
/* Also from a string of digits, as protobuf's JSON writes large numbers. */
bool member_number(json_t *object, const char *key, uint64_t least, uint64_t most, uint64_t *number,
                   struct error *error);
bool member_list(json_t *object, const char *key, struct list *list, struct error *error);
/* An object of variables, laid over a list of NAME=VALUE. */
bool member_environment(json_t *object, const char *key, struct list *env, struct error *error);
