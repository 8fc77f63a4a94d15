/* $NAME, ${NAME} and ${NAME:-word}, in a template's values and in a Dockerfile's words. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

struct expansion {
    const struct list *variables[2]; /* NAME=VALUE; the first has the say, and either may be NULL */
    /*
     * 0 for a template, where only $ is special and $$ gives one. For a Dockerfile, its escape
     * character: then quotes work too, unless `keeps_quotes` is set, as it is for a heredoc.
     */
    char escape;
    bool keeps_quotes;
    bool keeps_unknown; /* a variable that is not set stays as ${NAME}, rather than vanishing */

    /* Results, which add up over calls. */
    bool missed;        /* some variable was not set */
    char unknown[64];   /* the first of those that had no default, or "" */
    bool syntax_failed; /* the failure would be the same whatever the variables */
};

bool expand(struct expansion *expansion, const char *text, char **result, struct error *error);
