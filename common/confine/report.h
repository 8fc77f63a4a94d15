/* Memory in which a confined child leaves its result, as that takes no system call. */
#pragma once

#include "common/base/cleanup.h"
#include "common/confine/start.h"

struct report {
    /* From confine_start(), whose child loses this memory before it runs anything untrusted. */
    struct jailed jailed;
    bool has_entered;

    /* These are not trusted. */
    int code;
    char message[1024];
    char hint[256];
};

/* NULL with errno set. */
struct report *report_new(void);
void report_free(struct report **report);
#define auto_report CLEANUP(report_free)

/* In the child. Gives its exit status. */
int report_result(struct report *report, bool succeeded, const struct error *error);
/* False with the child's error, if it left one. */
bool report_is_clean(const struct report *report, struct error *error);
