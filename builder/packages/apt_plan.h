/* What apt would download, as pins. */
#pragma once

#include "common/base/list.h"
#include "spec/lock.h"

/* With these options, `apt-get install` and `apt-get download` print their plan and do nothing. */
#define APT_PLAN_OPTIONS "-o", "quiet=0", "-y", "--print-uris", "-o", "Acquire::ForceHash=SHA256"

/* Adds a pin for each file of such a plan. Files below `passed_over`, unless NULL, get none. */
bool apt_plan_parse(const char *plan, const char *passed_over, struct lock_entry *entry,
                    struct error *error);
/* Adds the real packages that such a plan chose for virtual names and for files. */
void apt_plan_choices(const char *plan, struct list *names);
