/* What the two halves of a translation share: translation.c has the settings, and
 * translation_steps.c the steps.
 */
#pragma once

#include "server/templates/translation.h"

struct writer {
    struct translation *translation;
    bool has_network;
    bool skips_cache;
    const char *user; /* borrowed */
    bool has_workdir; /* if not, each command begins in its user's home */
};

/* Adds to the line. In the format, %q is a quoted text, %s is YAML, and %c is a shell command. */
void writer_add(struct writer *writer, const char *format, ...);
/* Ends the line, which belongs to the step at hand. */
void writer_end_line(struct writer *writer);
/* Ends that of a `run` step. */
void writer_end_run(struct writer *writer);

char *home_of(const char *user) __attribute__((returns_nonnull));
bool write_steps(struct writer *writer, json_t *steps, struct error *error);
