/* What a stage begins from. */
#pragma once

#include "builder/build.h"

/*
 * Gives the stage at `index` its first layers and its epoch. `inheritance` takes what the base
 * hands down, unless that is an earlier stage.
 */
bool base_lay(struct build *build, size_t index, struct inheritance *inheritance,
              struct error *error);
