/* The whole pipeline as one call, for `hardtack build` and whatever else builds. */
#pragma once

#include "builder/request.h"
#include "bundle/bundle.h"

struct build_result {
    struct bundle bundle;
    struct list names;
    bool unchanged; /* the store had this very bundle */
};

bool build_bundle(struct store *store, const struct build_request *request,
                  struct build_result *result, struct error *error);
void build_result_clear(struct build_result *result);
