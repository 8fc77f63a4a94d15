#include "server/templates/names.h"

#include <string.h>

#include "bundle/tags.h"
#include "common/file.h"
#include "common/text.h"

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

static bool fail_missing(const char *name, struct error *error)
{
    const char *example = text_equal(name, "base")                  ? "base"
                          : text_equal(name, "code-interpreter-v1") ? "code-interpreter"
                                                                    : NULL;
    auto_free char *path = example ? example_path(example) : text_copy("PATH");
    const char *quote = strpbrk(path, " \t\"$&();<>\\`|*?") ? "'" : "";
    error_set(error, ERROR_NOT_FOUND, "the template '%s' was not found", name);
    if (example)
        return fail_hint(error, "build it with `hardtack build %s%s%s`", quote, path, quote);
    return fail_hint(error, "build it with `hardtack build -t %s PATH`, or with Template.build()",
                     name);
}

bool template_resolve(const struct server *server, const char *name, struct template_names *names,
                      struct error *error)
{
    struct digest bundle;
    if (!tag_resolve(server->store, name, &bundle, error))
        return error->kind != ERROR_FAILURE && fail_missing(name, error);
    *names = (struct template_names){text_copy(name), text_copy(name), text_copy(name)};
    return true;
}

void template_names_clear(struct template_names *names)
{
    free(names->reference);
    free(names->id);
    free(names->alias);
    *names = (struct template_names){0};
}
