/* A Dockerfile's lines, joined and taken apart but not yet understood. */
#pragma once

#include "spec/source.h"

struct heredoc {
    char *word; /* as it stands in the line, such as <<-"EOF" */
    char *name;
    char *content;
    bool is_quoted;
};

struct instruction {
    char *keyword; /* in capitals */
    struct place place;
    char *position;
    struct list flags; /* NAME or NAME=VALUE, without the dashes */
    char *text;        /* the rest of the line */
    bool is_json;      /* then `words` holds that array; otherwise, the text cut at blanks */
    struct list words;
    struct heredoc *heredocs;
    size_t heredoc_count;
    size_t stage; /* the one that --from names */
};

struct script {
    char escape;
    struct instruction *instructions;
    size_t count;
};

void script_parse(struct source *source, struct script *script);
void script_clear(struct script *script);
#define auto_script __attribute__((cleanup(script_clear)))
void instruction_clear(struct instruction *instruction);

/* Cuts at blanks that are outside quotes. The words keep their quotes and escapes. */
void split_quoted(const char *text, char escape, struct list *words);
/* Whether `text` is a JSON array of strings, which are then added to `words`. */
bool split_json(const char *text, struct list *words);
