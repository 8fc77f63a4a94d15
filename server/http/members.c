#include "server/http/members.h"

#include <inttypes.h>

#include "common/base/units.h"
#include "server/status.h"

bool member_is_blank(json_t *value)
{
    return !value || json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0) ||
           (json_is_object(value) && json_object_size(value) == 0);
}

bool member_fits(json_t *value, const char *name, uint64_t limit, struct error *error)
{
    return !value || json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) <= limit ||
           fail_status(error, 413, "%s is larger than the limit of %s", name,
                       show_size(limit).text);
}

bool members_are_known(json_t *object, const char *known, struct error *error)
{
    auto_list struct list names = {0};
    list_add_split(&names, known, " ");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (!list_contains(&names, key) && !member_is_blank(value))
            return fail_status(error, 501, "hardtack does not support the option %.200s", key);
    }
    return true;
}

static json_t *find(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool find_typed(json_t *object, const char *key, json_type type, const char *kind,
                       json_t **value, struct error *error)
{
    json_t *found = find(object, key);
    if (found && json_typeof(found) != type)
        return fail_as(error, ERROR_USAGE, "%s must be %s", key, kind);
    if (found)
        *value = found;
    return true;
}

static bool blame_request(struct error *error)
{
    error->kind = ERROR_USAGE;
    return false;
}

bool member_text(json_t *object, const char *key, const char **text, struct error *error)
{
    json_t *value = NULL;
    if (!find_typed(object, key, JSON_STRING, "a string", &value, error))
        return false;
    if (value)
        *text = json_string_value(value);
    return true;
}

bool member_object(json_t *object, const char *key, json_t **value, struct error *error)
{
    return find_typed(object, key, JSON_OBJECT, "an object", value, error);
}

bool member_array(json_t *object, const char *key, json_t **value, struct error *error)
{
    return find_typed(object, key, JSON_ARRAY, "a list", value, error);
}

bool member_flag(json_t *object, const char *key, bool *flag, struct error *error)
{
    json_t *value = find(object, key);
    if (value && !json_is_boolean(value))
        return fail_as(error, ERROR_USAGE, "%s must be true or false", key);
    if (value)
        *flag = json_is_true(value);
    return true;
}

bool member_number(json_t *object, const char *key, uint64_t least, uint64_t most, uint64_t *number,
                   struct error *error)
{
    json_t *value = find(object, key);
    if (!value)
        return true;
    if (json_is_string(value))
        return parse_number(json_string_value(value), least, most, number, error) ||
               fail_context(error, "%s", key);
    /* Python writes 60.0 for a number of seconds that was ever divided. */
    double real = json_is_number(value) ? json_number_value(value) : -1;
    uint64_t whole = json_is_integer(value)                  ? (uint64_t)json_integer_value(value)
                     : real >= 0 && real < (double)INT64_MAX ? (uint64_t)real
                                                             : 0;
    if (real < 0 || (double)whole != real || whole < least || whole > most)
        return fail_as(error, ERROR_USAGE, "%s must be a whole number from %" PRIu64 " to %" PRIu64,
                       key, least, most);
    *number = whole;
    return true;
}

bool member_list(json_t *object, const char *key, struct list *list, struct error *error)
{
    return json_to_list(find(object, key), key, list, error) || blame_request(error);
}

bool member_environment(json_t *object, const char *key, struct list *env, struct error *error)
{
    json_t *variables = find(object, key);
    if (json_object_size(variables) > VARIABLE_COUNT_MAX)
        return fail_as(error, ERROR_USAGE, "%s has more than %d variables", key,
                       VARIABLE_COUNT_MAX);
    return json_to_pairs(variables, key, env, error) || blame_request(error);
}
