#include "common/process/environment.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/text.h"

const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

char *environment_user_folder(const char *variable, const char *in_home)
{
    const char *chosen = environment_value(variable);
    if (chosen && chosen[0] == '/')
        return text_format("%s/hardtack", chosen);
    const char *home = environment_value("HOME");
    const struct passwd *account = home ? NULL : getpwuid(geteuid());
    if (account)
        home = account->pw_dir;
    return home && home[0] ? text_format("%s/%s/hardtack", home, in_home) : NULL;
}
