/* What `hardtack doctor` finds, as a JSON list of {name, status, detail, remedy}. */
#pragma once

#include "common/files/json.h"

/* `missing` takes a feature or a protection away, and `broken` stops every sandbox. */
enum verdict {
    OK,
    MISSING,
    BROKEN
};

void report(json_t *checks, const char *name, enum verdict verdict, const char *detail,
            const char *remedy);
/* Takes the detail and the remedy from the error, and clears that. */
void report_error(json_t *checks, const char *name, enum verdict verdict, struct error *error);
