/* An ignore file, whose last line is also a path to match. What is excluded by name stays so. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/path.h"
#include "spec/ignore.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_ignore struct ignore ignore = {0};
    auto_free char *text = text_copy_span((const char *)data, size);
    if (!ignore_parse("input", text, &ignore, &error))
        return 0;
    const char *last = strrchr(text, '\n');
    auto_free char *folder = path_resolve(NULL, last ? last + 1 : text);
    auto_free char *file = text_format("%s/file", folder + 1);
    /* The builder skips such a folder without looking inside. */
    if (folder[1] && ignore_excludes(&ignore, folder + 1) &&
        !ignore_reaches_into(&ignore, folder + 1))
        assert(ignore_excludes(&ignore, file));
    return 0;
}
