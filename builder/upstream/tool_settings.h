/* Where the host's pip and npm look for packages, as those programs themselves report it. */
#pragma once

#include "bundle/store/store.h"
#include "common/base/list.h"

/*
 * Both give KEY=VALUE, such as index-url=URL, for the settings that are about the way there. The
 * store, unless NULL, keeps their answers until a settings file changes.
 */
bool pip_settings_read(struct store *store, struct list *settings, struct error *error);
bool npm_settings_read(struct store *store, struct list *settings, struct error *error);

/* Adds those that the output of `pip config list` gives. */
void pip_report_parse(const char *report, struct list *settings);
