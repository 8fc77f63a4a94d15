/* A file that an author wrote, and the problems found in it. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* Both count from 1, and a column counts characters. */
struct place {
    size_t line;
    size_t column;
};

struct problem {
    struct place place;
    char *message;
};

struct source {
    char *name;
    char *text; /* with no byte order mark, and with \n for every kind of line end */
    struct problem *problems;
    size_t problem_count;
    bool has_more_problems;
};

bool source_read(const char *path, struct source *source, struct error *error);
/* UTF-8, or UTF-16 with a byte order mark. */
void source_from_bytes(const char *name, const void *data, size_t size, struct source *source);
void source_clear(struct source *source);
#define auto_source __attribute__((cleanup(source_clear)))

struct place source_place_of(const struct source *source, const char *inside_text);
/* "file:line:column" */
char *source_position(const struct source *source, struct place place);

/* Notes a problem and carries on, so that one run shows them all. Always false. */
bool source_problem(struct source *source, struct place place, const char *format, ...)
    PRINTF_LIKE(3);
/* Notes the first byte that is not UTF-8 in a part of the text. */
bool source_require_utf8(struct source *source, const char *start, size_t length);
/* Fails with every problem, in the file's order, if there are any. */
bool source_verdict(struct source *source, struct error *error);

/* "; did you mean 'x'?", or else the choices. `choices` ends with NULL. */
char *suggest(const char *word, const char *const *choices) __attribute__((returns_nonnull));
