#include "common/files/json.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/text_file.h"

bool json_parse(const void *data, size_t size, const char *what, json_t **value,
                struct error *error)
{
    json_error_t problem;
    *value = json_loadb(size > 0 ? data : "", size, JSON_REJECT_DUPLICATES, &problem);
    return *value ||
           fail(error, "%s is not valid JSON: line %d: %s", what, problem.line, problem.text);
}

bool json_read_file(int at, const char *path, size_t limit, json_t **value, struct error *error)
{
    auto_buffer struct buffer contents = {0};
    return text_file_read(at, path, limit, &contents, error) &&
           json_parse(buffer_text(&contents), contents.size, path, value, error);
}

bool json_take_apart(json_t *value, const char *what, struct error *error, const char *format, ...)
{
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    int result = json_vunpack_ex(value, &problem, 0, format, arguments);
    va_end(arguments);
    return result == 0 || fail(error, "%s is malformed: %s", what, problem.text);
}

static int add_to_buffer(const char *data, size_t size, void *buffer)
{
    buffer_add(buffer, data, size);
    return 0;
}

char *json_canonical(const json_t *value)
{
    struct buffer text = {0};
    json_dump_callback(value, add_to_buffer, &text,
                       JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    return buffer_take_text(&text);
}

void json_print(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    putchar('\n');
}

json_t *json_from_bytes(const char *bytes, size_t size)
{
    auto_buffer struct buffer valid = {0};
    for (size_t i = 0; i < size;) {
        size_t length = text_character_length(bytes + i, size - i);
        if (length > 0)
            buffer_add(&valid, bytes + i, length);
        else
            buffer_add_text(&valid, "\xef\xbf\xbd");
        i += length > 0 ? length : 1;
    }
    return json_stringn_nocheck(buffer_text(&valid), valid.size);
}

json_t *json_from_text(const char *text)
{
    return text ? json_from_bytes(text, strlen(text)) : json_null();
}

json_t *json_from_list(const struct list *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_from_text(list->items[i]));
    return array;
}

bool json_to_list(const json_t *array, const char *what, struct list *list, struct error *error)
{
    if (array && !json_is_null(array) && !json_is_array(array))
        return fail(error, "%s is not a list", what);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (!text)
            return fail(error, "%s holds something that is not a string", what);
        list_add(list, text);
    }
    return true;
}

json_t *json_from_pairs(const struct list *pairs)
{
    json_t *object = json_object();
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        size_t length = strcspn(pair, "=");
        json_auto_t *name = json_from_bytes(pair, length);
        json_object_set_new(object, json_string_value(name),
                            json_from_text(pair + length + (pair[length] == '=')));
    }
    return object;
}

bool json_to_pairs(json_t *object, const char *what, struct list *pairs, struct error *error)
{
    if (object && !json_is_null(object) && !json_is_object(object))
        return fail(error, "%s is not an object", what);
    /* An object's names differ, and searching a long list for each would take quadratic time. */
    bool fresh = pairs->count == 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(object, name, value) {
        if (name[0] == '\0' || strchr(name, '='))
            return fail(error, "%s holds the name '%s', which is empty or has an =", what, name);
        if (!json_is_string(value))
            return fail(error, "the value of %s in %s is not a string", name, what);
        if (fresh)
            list_add_format(pairs, "%s=%s", name, json_string_value(value));
        else
            pairs_set(pairs, name, json_string_value(value));
    }
    return true;
}
