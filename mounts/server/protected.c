#include "mounts/server/protected.h"

#include <errno.h>

#include "common/base/list.h"
#include "common/files/path.h"
#include "mounts/server/nodes.h"

static struct list paths;

void protected_add(const char *path)
{
    list_add_format(&paths, ROOT_PATH "/%s", path);
}

bool may_change(const char *path)
{
    for (size_t i = 0; path && i < paths.count; i++) {
        if (path_lies_in(path, paths.items[i]))
            return errno = EROFS, false;
    }
    return true;
}

bool may_move(const char *path)
{
    for (size_t i = 0; path && i < paths.count; i++) {
        if (path_lies_in(paths.items[i], path))
            return errno = EBUSY, false;
    }
    return true;
}
