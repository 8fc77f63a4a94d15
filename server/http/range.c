#include "server/http/range.h"

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <string.h>

bool range_parse(const char *header, uint64_t total, struct byte_range *range)
{
    auto_free char *from = text_copy(text_after(header, "bytes="));
    char *to = from ? strchr(from, '-') : NULL;
    if (!to)
        return false;
    *to++ = '\0';
    auto_error struct error ignored = {0};
    uint64_t first = 0;
    uint64_t last = INT64_MAX;
    if ((!*from && !*to) || (*from && !parse_number(from, 0, INT64_MAX, &first, &ignored)) ||
        (*to && !parse_number(to, first, INT64_MAX, &last, &ignored)))
        return false;
    /* With no first byte, the number counts from the end. */
    range->offset = *from ? smaller(first, total) : total - smaller(last, total);
    range->size = (*from ? smaller(last + 1, total) : total) - range->offset;
    return true;
}
