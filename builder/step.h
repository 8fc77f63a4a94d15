/* Carries out one step of a plan. */
#pragma once

#include "builder/build.h"

/* Comes before step_apply(). Each secret is read once in a build, as its file may be a pipe. */
bool step_read_secrets(struct build *build, const struct step *step, struct error *error);
/* Adds its layers to the stage at `index`, from the cache where it can. */
bool step_apply(struct build *build, size_t index, const struct step *step, struct error *error);
