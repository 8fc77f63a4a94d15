/* The stages of confine.h and start.h, for this folder alone. */
#pragma once

#include "common/confine/start.h"

bool confine_resources(const struct confinement *confinement, struct error *error);
bool confine_privilege(const struct confinement *confinement, struct error *error);
bool confine_files(const struct confinement *confinement, struct error *error);
bool confine_calls(const struct confinement *confinement, struct calls more, struct error *error);

/*
 * Makes a root of the confinement's paths and device, the latter for `owner`. `*entered` stays
 * false, and that is no failure, if the host does not let the process mount.
 */
bool view_enter(const struct confined_program *plan, uid_t owner, bool *entered,
                struct error *error);
/* Without a root of its own, the named files are copied to memory, where /proc reaches them. */
bool view_name_files_in_proc(const struct confined_program *plan, struct error *error);
void view_list_named_files(const struct confined_program *plan, struct list *paths);
