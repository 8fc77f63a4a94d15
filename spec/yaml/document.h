/* A YAML document as a tree of untyped text, in which every value knows its place. */
#pragma once

#include <stdint.h>

#include "spec/source.h"

enum node_kind {
    NODE_TEXT,
    NODE_LIST,
    NODE_MAPPING
};

struct node;

struct item {
    const struct node *key; /* NULL in a list; always text, and never there twice */
    const struct node *value;
};

struct node {
    enum node_kind kind;
    struct place place;
    char *text;    /* as typed; NULL for a list or a mapping */
    bool is_plain; /* written with no quotes, and not as a block */
    bool is_null;  /* nothing, `~` or `null`, without quotes */
    struct item *items;
    size_t count;
    uint64_t values; /* its weight with every alias written out */
    uint64_t bytes;
};

struct document {
    const struct node *root; /* NULL if there is none, and then the source has a problem */
    bool cut_short;          /* by a syntax error: the root holds only what came before it */
    struct node **nodes;
    size_t node_count;
};

void document_parse(struct source *source, struct document *document);
void document_clear(struct document *document);
#define auto_document __attribute__((cleanup(document_clear)))

/* The entry of a mapping, or NULL. `node` may be anything, or NULL. */
const struct item *node_find(const struct node *node, const char *key);
const struct node *node_get(const struct node *node, const char *key);
