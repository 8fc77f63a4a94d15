/* Command lines, parsed from a table that also gives --help. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

/* Exactly one of `flag`, `text` and `list` says where the option goes. */
struct option_row {
    const char *name;
    char letter;
    const char *value_name; /* such as "FILE"; NULL for a flag */
    const char *help;
    bool *flag;
    const char **text;
    struct list *list; /* for an option that can be repeated */
};

struct usage {
    const char *synopsis;             /* such as "hardtack rm [OPTIONS] REF..." */
    const char *description;          /* may have several lines */
    const struct option_row *options; /* ends with an empty row */
    size_t least_operands;
    size_t most_operands;
    /* What follows `--`, or the last operand's first successor that is no option, is a command. */
    bool takes_command;
};

struct arguments {
    struct list operands;
    struct list command;
};

/* `argv[0]` is the verb. After answering --help, this fails with ERROR_HELP. */
bool options_parse(const struct usage *usage, int argc, char **argv, struct arguments *arguments,
                   struct error *error);

void arguments_clear(struct arguments *arguments);
#define auto_arguments __attribute__((cleanup(arguments_clear)))
