/* All the stages of a Dockerfile, before those that the target does not need are dropped. */
#pragma once

#include "spec/source.h"
#include "spec/template.h"

struct stage_row {
    struct stage *stages;
    size_t count;
};

/* Looks among the first `before` stages. Case plays no part. */
bool stages_find(const struct stage_row *row, const char *name, size_t before, size_t *index);
/* Notes every fault that can be seen with no base at hand. */
void stages_try(const struct stage_row *row, struct source *source);
/* Moves the target, and the stages that it needs, to the template. */
void stages_keep_needed(struct stage_row *row, size_t target, struct template *template);
