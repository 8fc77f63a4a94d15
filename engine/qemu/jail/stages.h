/* The stages of jail.h that have files of their own. They run in the child. */
#pragma once

#include "engine/qemu/jail/jail.h"

/* `*entered` stays false, and that is no failure, if the host does not let the child mount. */
bool view_enter(const struct jail_plan *plan, uid_t owner, bool *entered, struct error *error);
/* Without a root of its own, the named files are copied to memory, where /proc reaches them. */
bool view_name_files_in_proc(const struct jail_plan *plan, struct error *error);
bool view_restrict(const struct jail_plan *plan, int *landlock, struct error *error);

bool filter_load(const struct jail_plan *plan, struct error *error);
/* The only exec that the filter allows. Returns on failure. */
void filter_exec(const struct jail_plan *plan, int program);
