#include "common/process/helper.h"

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

bool helper_find(const char *name, char **path, struct error *error)
{
    auto_free char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return fail_errno(error, "cannot find this program through /proc/self/exe");
    auto_free char *beside = path_parent(self);
    auto_free char *installed = text_format("%s/../libexec/hardtack", beside);
    const char *folders[] = {beside, installed, PKGLIBEXECDIR};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        auto_free char *candidate = text_format("%s/%s", folders[i], name);
        if (access(candidate, X_OK) == 0) {
            *path = take_pointer(candidate);
            return true;
        }
    }
    error_set(error, ERROR_FAILURE, "%s is not in %s", name, installed);
    return fail_hint(error, "install hardtack whole, with `make install`");
}
