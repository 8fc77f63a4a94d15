/* Carries out one step of a plan. */
#pragma once

#include "builder/build.h"

/* Adds its layers to the stage at `index`, from the cache where it can. */
bool step_apply(struct build *build, size_t index, const struct step *step, struct error *error);
