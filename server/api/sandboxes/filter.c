#include "server/api/sandboxes/filter.h"

#include <microhttpd.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "server/api/timestamp.h"

/* The SDKs escape each name and value, and then again as they join the pairs. */
static void decode(char *text)
{
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    MHD_http_unescape(text);
    MHD_http_unescape(text);
}

static bool read_metadata(const char *text, json_t *metadata, struct error *error)
{
    auto_list struct list pairs = {0};
    list_add_split(&pairs, text, "&");
    for (size_t i = 0; i < pairs.count; i++) {
        char *name = pairs.items[i];
        char *value = strchr(name, '=');
        if (value) {
            *value++ = '\0';
            decode(name);
            decode(value);
        }
        if (!value || json_object_set_new(metadata, name, json_string(value)) < 0)
            return fail_as(error, ERROR_USAGE, "metadata is not NAME=VALUE&NAME=VALUE in UTF-8");
    }
    return true;
}

static bool read_states(const char *text, struct filter *filter, struct error *error)
{
    auto_list struct list states = {0};
    list_add_split(&states, text, ",");
    filter->running = filter->paused = states.count == 0;
    for (size_t i = 0; i < states.count; i++) {
        if (text_equal(states.items[i], "running"))
            filter->running = true;
        else if (text_equal(states.items[i], "paused"))
            filter->paused = true;
        else
            return fail_as(error, ERROR_USAGE, "a state is running or paused, not '%s'",
                           states.items[i]);
    }
    return true;
}

bool filter_parse(const char *metadata, const char *states, const char *started_after,
                  struct filter *filter, struct error *error)
{
    filter->metadata = json_object();
    return read_metadata(metadata ? metadata : "", filter->metadata, error) &&
           read_states(states ? states : "", filter, error) &&
           (!started_after || timestamp_parse(started_after, &filter->started_after_ms, error));
}

void filter_clear(struct filter *filter)
{
    json_decref(take_pointer(filter->metadata));
}
