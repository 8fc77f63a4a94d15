/* The variables that a sandbox has beyond its template's. */
#pragma once

#include "server/http/request.h"

/* Lays them over a list of NAME=VALUE: those that it was made with, and E2B's own. */
void hosted_variables(const struct hosted *hosted, struct list *env);

/* GET /envs */
bool envd_variables(struct request *request, struct error *error);
