/* A client's text, as a template has to spell it. Every result is the caller's to free. */
#pragma once

#include "common/base/buffer.h"

/* Adds a YAML scalar of one line that reads back as `text`, which is UTF-8. */
void word_add_quoted(struct buffer *yaml, const char *text);

enum expanding {
    EXPAND_NOTHING,
    EXPAND_VALUE, /* $NAME and ${NAME...}, as between a shell's double quotes; \$ is a dollar */
    EXPAND_PATH,  /* the same, but a $NAME that is not set stays as it is */
};

/* For a place where templates expand variables. `home` is what $HOME is, unless it was set. */
char *word_with_variables(const char *text, enum expanding expanding, const char *home);

/*
 * The SDK matches a copy's pattern itself, and uploads the matches under their own paths. So what
 * is copied is the folder above the first wildcard, or the source itself if it has none.
 */
char *word_above_wildcards(const char *pattern);
