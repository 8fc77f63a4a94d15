/* A user, passwd and group, with | between them. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/process/spawn.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *text = text_copy_span((const char *)data, size);
    char *group = text;
    const char *user = strsep(&group, "|");
    const char *passwd = strsep(&group, "|");
    auto_error struct error error = {0};
    auto_account struct account account = {0};
    if (group && account_parse(user, passwd, group, &account, &error)) {
        /* To the kernel, -1 means to stay as it is: root. */
        assert(account.uid != (uid_t)-1 && account.gid != (gid_t)-1);
        assert(account.home[0] != '\0' && account.groups[0] == account.gid);
    }
    return 0;
}
