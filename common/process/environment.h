/* What the host's environment says. */
#pragma once

/* A variable's value, or NULL if it is unset or empty. */
const char *environment_value(const char *name);

/*
 * hardtack's folder below the XDG folder that `variable` names, which is by default `in_home` in
 * the user's home. NULL if the user has none.
 */
char *environment_user_folder(const char *variable, const char *in_home);
