#include "cli/show.h"

#include "common/base/escape.h"

struct shown_line show_line(const char *text)
{
    struct shown_line shown;
    escape_line(text, shown.text, sizeof shown.text);
    return shown;
}

struct shown_line show_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return show_line(text ? text : "-");
}

struct shown show_size_at(const json_t *object, const char *key)
{
    const json_t *size = json_object_get(object, key);
    if (!json_is_integer(size) || json_integer_value(size) < 0)
        return (struct shown){"-"};
    return show_size((uint64_t)json_integer_value(size));
}
