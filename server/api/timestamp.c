#include "server/api/timestamp.h"

#include <string.h>
#include <time.h>

#include "common/base/units.h"

json_t *timestamp_json(uint64_t unix_ms)
{
    struct shown seconds = show_time(unix_ms);
    return json_sprintf("%.*s.%03uZ", (int)strcspn(seconds.text, "Z"), seconds.text,
                        (unsigned)(unix_ms % 1000));
}

bool timestamp_parse(const char *text, uint64_t *unix_ms, struct error *error)
{
    struct tm date = {0};
    struct tm zone = {0};
    int64_t ms = 0;
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
    if (rest && *rest == '.') {
        for (int64_t weight = 100; *++rest >= '0' && *rest <= '9'; weight /= 10)
            ms += (*rest - '0') * weight;
    }
    /* Python leaves the offset out of a time that has no zone. */
    if (rest && *rest)
        rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return fail_as(error, ERROR_USAGE, "'%s' is not a time such as 2030-01-31T12:00:00Z", text);
    ms += ((int64_t)timegm(&date) - zone.tm_gmtoff) * 1000;
    *unix_ms = ms > 0 ? (uint64_t)ms : 0;
    return true;
}
