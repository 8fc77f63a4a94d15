/*
 * The SDKs run everything in a login shell, and most images' /etc/profile replaces PATH. So the
 * shell is given one more thing to do after its profiles: to put the PATH that it began with back.
 */
#pragma once

#include "common/base/list.h"

/* Changes only the two command lines that the SDKs send, and only if `path` is not the usual. */
void login_keep_path(const char *path, struct list *argv, struct list *env);
/* An argument as the client gave it. */
const char *login_original(const char *argument);
