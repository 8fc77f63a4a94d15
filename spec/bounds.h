/* How large a template may be. Each bound is far above real use, and keeps a bad file cheap. */
#pragma once

#include "common/base/memory.h"

/* Large content belongs in a file beside the template. */
#define SOURCE_SIZE_MAX (4 * MIB)
/* The language nests five deep, and the readers recurse. */
#define NESTING_MAX 32
/* These two count an alias as all that it stands for. */
#define DOCUMENT_VALUES_MAX 200000
#define DOCUMENT_TEXT_MAX (16 * MIB)
/* Keys of one mapping, and variables in force at once: they are searched one by one. */
#define PAIRS_MAX 2000
/* Steps of a file, and lines of a Dockerfile: each costs a layer. */
#define STEPS_MAX 1000
/* Linux refuses a longer argument or variable. */
#define WORD_MAX (128 * KIB - 1)
/* What a stage's steps may grow to once each has its variables. */
#define PLAN_TEXT_MAX (32 * MIB)
/* Templates that are built on one another. */
#define ANCESTORS_MAX 32
/* Nobody reads more in one go. */
#define PROBLEMS_MAX 200
