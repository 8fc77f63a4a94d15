/* A sandbox that lasts, and what it takes of the host. */
#pragma once

#include "sandboxes/record.h"

/*
 * A sandbox as `ps --json` shows it: its record, without what is private to the runtime, and what
 * it uses. The guest is not asked, so this works on one that has hung, and keeps none from going
 * idle.
 */
json_t *sandbox_describe(const struct record *record);
