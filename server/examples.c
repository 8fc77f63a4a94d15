#include "server/examples.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* Where this installation, or the source tree of this build, keeps an example. */
static char *example_path(const char *example)
{
    auto_free char *self = realpath("/proc/self/exe", NULL);
    auto_free char *beside = path_parent(self ? self : ".");
    static const char *const places[] = {"../../share/hardtack", "..", "."};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        auto_free char *path = text_format("%s/%s/examples/%s", beside, places[i], example);
        char *found = realpath(path, NULL);
        if (found)
            return found;
    }
    return text_format("examples/%s", example);
}

char *example_build_command(const char *template)
{
    const char *example = text_equal(template, TEMPLATE_BASE)          ? "base"
                          : text_equal(template, TEMPLATE_INTERPRETER) ? "code-interpreter"
                                                                       : NULL;
    if (!example)
        return NULL;
    auto_free char *path = example_path(example);
    const char *quote = strpbrk(path, " \t\"$&();<>\\`|*?") ? "'" : "";
    return text_format("hardtack build %s%s%s", quote, path, quote);
}
