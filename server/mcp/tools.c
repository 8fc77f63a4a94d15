#include "server/mcp/tools.h"

#include <string.h>

#include "common/base/text.h"

const struct tool *tool_find(const char *name)
{
    for (const struct tool *tool = tools; tool->name; tool++) {
        if (text_equal(tool->name, name))
            return tool;
    }
    return NULL;
}

static json_t *describe_parameter(const struct parameter *parameter)
{
    if (parameter->kind == PARAMETER_NUMBER)
        return json_pack("{ss ss sI sI}", "type", "integer", "description", parameter->description,
                         "minimum", parameter->least, "maximum", parameter->most);
    auto_list struct list choices = {0};
    list_add_split(&choices, parameter->choices ?: "", ", ");
    return json_pack("{ss ss so*}", "type", "string", "description", parameter->description, "enum",
                     choices.count > 0 ? json_from_list(&choices) : NULL);
}

static json_t *describe_tool(const struct tool *tool)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
        json_object_set_new(properties, parameter->name, describe_parameter(parameter));
        if (parameter->is_required)
            json_array_append_new(required, json_string(parameter->name));
    }
    json_t *schema = json_pack("{ss so so sb}", "type", "object", "properties", properties,
                               "required", required, "additionalProperties", false);
    json_t *annotations =
        json_pack("{ss sb sb sb}", "title", tool->title, "readOnlyHint",
                  tool->effect == EFFECT_READS, "destructiveHint", tool->effect >= EFFECT_DESTROYS,
                  "openWorldHint", tool->effect == EFFECT_ANY);
    return json_pack("{ss ss ss so so}", "name", tool->name, "title", tool->title, "description",
                     tool->description, "inputSchema", schema, "annotations", annotations);
}

json_t *tools_describe(void)
{
    json_t *all = json_array();
    for (const struct tool *tool = tools; tool->name; tool++)
        json_array_append_new(all, describe_tool(tool));
    return all;
}

/* JSON Schema counts 5.0 as an integer. */
static bool check_number(const struct parameter *parameter, const json_t *value,
                         struct error *error)
{
    double number = json_number_value(value);
    return (json_is_number(value) && number >= (double)parameter->least &&
            number <= (double)parameter->most && number - (double)(json_int_t)number <= 0) ||
           fail(error, "'%s' must be a whole number from %lld to %lld", parameter->name,
                parameter->least, parameter->most);
}

static bool check_value(const struct parameter *parameter, const json_t *value, struct error *error)
{
    if (!value || json_is_null(value))
        return !parameter->is_required || fail(error, "'%s' is required", parameter->name);
    if (parameter->kind == PARAMETER_NUMBER)
        return check_number(parameter, value, error);
    const char *text = json_string_value(value);
    if (!text)
        return fail(error, "'%s' must be a string", parameter->name);
    if (parameter->kind == PARAMETER_TEXT && strlen(text) != json_string_length(value))
        return fail(error, "'%s' must hold no NUL character", parameter->name);
    auto_list struct list choices = {0};
    list_add_split(&choices, parameter->choices ?: "", ", ");
    return choices.count == 0 || list_contains(&choices, text) ||
           fail(error, "'%s' must be one of: %s", parameter->name, parameter->choices);
}

bool tool_check(const struct tool *tool, json_t *arguments, struct error *error)
{
    if (arguments && !json_is_null(arguments) && !json_is_object(arguments))
        return fail(error, "the arguments must be an object");
    auto_list struct list names = {0};
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++)
        list_add(&names, parameter->name);
    auto_free char *known = list_join(&names, ", ");
    for (void *each = json_object_iter(arguments); each;
         each = json_object_iter_next(arguments, each)) {
        const char *name = json_object_iter_key(each);
        if (!list_contains(&names, name))
            return fail(error, "%s has no argument '%.80s'; it takes %s", tool->name, name,
                        *known ? known : "none");
    }
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
        if (!check_value(parameter, json_object_get(arguments, parameter->name), error))
            return false;
    }
    return true;
}
