#include "engine/checks.h"

static const char *const verdict_names[] = {"ok", "missing", "broken"};

void report(json_t *checks, const char *name, enum verdict verdict, const char *detail,
            const char *remedy)
{
    json_array_append_new(checks,
                          json_pack("{ss ss so so}", "name", name, "status", verdict_names[verdict],
                                    "detail", json_from_text(detail), "remedy",
                                    json_from_text(verdict == OK ? NULL : remedy)));
}

void report_error(json_t *checks, const char *name, enum verdict verdict, struct error *error)
{
    report(checks, name, verdict, error->message, error->hint);
    error_clear(error);
}
