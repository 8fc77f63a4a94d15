#include "common/confine/report.h"

#include <string.h>
#include <sys/mman.h>

#include "common/base/text.h"

struct report *report_new(void)
{
    struct report *report =
        mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return report == MAP_FAILED ? NULL : report;
}

void report_free(struct report **report)
{
    if (*report)
        munmap(*report, sizeof **report);
}

int report_result(struct report *report, bool succeeded, const struct error *error)
{
    if (succeeded)
        return EXIT_SUCCESS;
    report->code = error->code;
    strncpy(report->message, error->message, sizeof report->message - 1);
    strncpy(report->hint, error->hint ? error->hint : "", sizeof report->hint - 1);
    return EXIT_FAILURE;
}

bool report_is_clean(const struct report *report, struct error *error)
{
    if (!report->message[0])
        return true;
    auto_free char *message =
        text_printable(report->message, strnlen(report->message, sizeof report->message));
    auto_free char *hint = text_printable(report->hint, strnlen(report->hint, sizeof report->hint));
    error_set(error, ERROR_FAILURE, "%s", message);
    error->code = report->code;
    if (*hint)
        error_set_hint(error, "%s", hint);
    return false;
}
