/* What a built bundle holds, and how two differ, as `inspect --json` and `diff --json` print it. */
#pragma once

#include "bundle/store/bundle.h"
#include "common/files/json.h"

bool bundle_describe(struct store *store, const struct bundle *bundle, json_t **report,
                     struct error *error);
bool bundles_compare(struct store *store, const struct bundle *first, const struct bundle *second,
                     json_t **report, struct error *error);
