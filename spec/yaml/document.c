/*
 * The tree is built from libyaml's events, since its own loader has no limits and lets duplicate
 * keys through. An alias shares its anchor's node and is charged that node's whole weight, so a
 * bomb is refused before anything is written out.
 */
#include "spec/yaml/document.h"

#include <string.h>
#include <yaml.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/json.h"
#include "spec/bounds.h"

struct parser {
    yaml_parser_t yaml;
    yaml_event_t event;
    struct source *source;
    struct document *document;
    json_t *anchors; /* name to index in the document's nodes */
    uint64_t values;
    uint64_t bytes;
};

static struct place place_of(yaml_mark_t mark)
{
    return (struct place){mark.line + 1, mark.column + 1};
}

static const char *advice_for(const char *problem)
{
    if (strstr(problem, "mapping values are not allowed"))
        return "; check the indentation, and put quotes around a value that holds ': '";
    if (strstr(problem, "cannot start any token") || strstr(problem, "alphabetic or numeric"))
        return "; put quotes around a value that starts with *, &, @, % or `";
    if (strstr(problem, "unknown escape"))
        return "; double the backslash, or use single quotes";
    return strstr(problem, "expected key") || strstr(problem, "expected '-'")
               ? "; check the indentation and the quotes"
               : "";
}

static bool is_indented_with_tab(const char *text, size_t line)
{
    for (; line > 1 && *text; text++)
        line -= *text == '\n';
    return text[strspn(text, " ")] == '\t';
}

static bool report_syntax(struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    struct source *source = parser->source;
    const char *problem = yaml->problem ? yaml->problem : "this is not YAML";
    if (yaml->error == YAML_READER_ERROR) {
        size_t offset = smaller(yaml->problem_offset, strlen(source->text));
        return source_problem(source, source_place_of(source, source->text + offset), "%s",
                              problem);
    }
    struct place place = place_of(yaml->problem_mark);
    if (is_indented_with_tab(source->text, place.line))
        return source_problem(source, place, "this line is indented with a tab; YAML needs spaces");
    if (!yaml->context || yaml->context_mark.line == yaml->problem_mark.line)
        return source_problem(source, place, "%s%s", problem, advice_for(problem));
    return source_problem(source, place, "%s %s that began on line %zu%s", problem, yaml->context,
                          yaml->context_mark.line + 1, advice_for(problem));
}

static bool advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) || report_syntax(parser);
}

static bool charge(struct parser *parser, uint64_t values, uint64_t bytes)
{
    parser->values += values;
    parser->bytes += bytes;
    return (parser->values <= DOCUMENT_VALUES_MAX && parser->bytes <= DOCUMENT_TEXT_MAX) ||
           source_problem(
               parser->source, place_of(parser->event.start_mark),
               "the template is too large: the limit is %d values and %u MiB, with every "
               "alias written out",
               DOCUMENT_VALUES_MAX, (unsigned)(DOCUMENT_TEXT_MAX / MIB));
}

static void check_tag(struct parser *parser, const struct node *node, const yaml_char_t *tag)
{
    static const char *const harmless[] = {"str", "int", "float", "bool", "null", "seq", "map"};
    const char *name = tag ? text_after((const char *)tag, "tag:yaml.org,2002:") : "str";
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (text_equal(name, harmless[i]))
            return;
    }
    source_problem(parser->source, node->place,
                   "the tag '%s' is not supported; put quotes around a value that starts with !",
                   (const char *)tag);
}

static bool parse_text(struct parser *parser, struct node *node)
{
    const yaml_event_t *event = &parser->event;
    node->text = text_copy_span((const char *)event->data.scalar.value, event->data.scalar.length);
    node->is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    node->is_null =
        node->is_plain && !text_equal((const char *)event->data.scalar.tag, YAML_STR_TAG) &&
        (!*node->text || text_equal(node->text, "~") || !strcasecmp(node->text, "null"));
    if (strlen(node->text) != event->data.scalar.length)
        source_problem(parser->source, node->place, "a value cannot hold a NUL character");
    return charge(parser, 0, event->data.scalar.length);
}

static bool add_entry(struct parser *parser, struct node *mapping, struct item entry)
{
    if (mapping->count == PAIRS_MAX)
        return source_problem(parser->source, entry.key->place,
                              "this mapping has more keys than the limit of %d", PAIRS_MAX);
    *ARRAY_APPEND(mapping->items, mapping->count) = entry;
    return true;
}

/* `<<: *anchor` brings the keys that the mapping does not have itself. */
static bool merge(struct parser *parser, struct node *mapping, const struct node *from)
{
    size_t count = from->kind == NODE_LIST ? from->count : 1;
    for (size_t i = 0; i < count; i++) {
        const struct node *other = from->kind == NODE_LIST ? from->items[i].value : from;
        if (other->kind != NODE_MAPPING)
            return source_problem(parser->source, other->place, "<< takes a mapping");
        for (size_t j = 0; j < other->count; j++) {
            if (!node_find(mapping, other->items[j].key->text) &&
                !add_entry(parser, mapping, other->items[j]))
                return false;
        }
    }
    return true;
}

static const struct node *parse_node(struct parser *parser, size_t depth);

static bool parse_mapping(struct parser *parser, struct node *mapping, size_t depth)
{
    struct item merged = {0};
    while (advance(parser)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            return !merged.key || merge(parser, mapping, merged.value);
        struct item entry = {.key = parse_node(parser, depth + 1)};
        if (!entry.key || !advance(parser) || !(entry.value = parse_node(parser, depth + 1)))
            return false;
        const char *name = entry.key->text;
        bool merges = text_equal(name, "<<");
        const struct item *first = merges && merged.key ? &merged : node_find(mapping, name);
        if (!name)
            source_problem(parser->source, entry.key->place,
                           "a key must be text; put quotes around a value that starts with { or [");
        else if (first)
            source_problem(parser->source, entry.key->place,
                           "duplicate key '%s'; it was first given on line %zu", name,
                           first->key->place.line);
        else if (merges)
            merged = entry;
        else if (!add_entry(parser, mapping, entry))
            return false;
    }
    return false;
}

static bool parse_list(struct parser *parser, struct node *list, size_t depth)
{
    while (advance(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        const struct node *value = parse_node(parser, depth + 1);
        if (!value)
            return false;
        ARRAY_APPEND(list->items, list->count)->value = value;
    }
    return false;
}

static const struct node *follow_alias(struct parser *parser)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const json_t *index = json_object_get(parser->anchors, name);
    if (!index) {
        source_problem(parser->source, place_of(parser->event.start_mark),
                       "the alias '*%s' has no finished anchor before it; put quotes around a "
                       "value that starts with *",
                       name);
        return NULL;
    }
    const struct node *node = parser->document->nodes[json_integer_value(index)];
    return charge(parser, node->values, node->bytes) ? node : NULL;
}

/* Reads the value that the current event begins. NULL ends the parse. */
static const struct node *parse_node(struct parser *parser, size_t depth)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_ALIAS_EVENT)
        return follow_alias(parser);
    size_t index = parser->document->node_count;
    struct node *node = allocate(sizeof *node);
    *ARRAY_APPEND(parser->document->nodes, parser->document->node_count) = node;
    *node = (struct node){
        .place = place_of(event->start_mark), .values = parser->values, .bytes = parser->bytes};
    node->kind = event->type == YAML_SCALAR_EVENT           ? NODE_TEXT
                 : event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST
                                                            : NODE_MAPPING;
    if (depth > NESTING_MAX) {
        source_problem(parser->source, node->place,
                       "this is nested deeper than the limit of %d levels", NESTING_MAX);
        return NULL;
    }
    /* The three kinds of event begin with the same two members. */
    auto_free char *anchor = text_copy((const char *)event->data.scalar.anchor);
    check_tag(parser, node, event->data.scalar.tag);
    if (!charge(parser, 1, 0) || !(node->kind == NODE_TEXT   ? parse_text(parser, node)
                                   : node->kind == NODE_LIST ? parse_list(parser, node, depth)
                                                             : parse_mapping(parser, node, depth)))
        return NULL;
    node->values = parser->values - node->values;
    node->bytes = parser->bytes - node->bytes;
    if (anchor)
        json_object_set_new(parser->anchors, anchor, json_integer((json_int_t)index));
    return node;
}

/* Empty documents, such as a last `---` makes, are passed over. */
static bool parse_stream(struct parser *parser)
{
    struct document *document = parser->document;
    if (!advance(parser))
        return false;
    while (advance(parser)) {
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return document->root ||
                   source_problem(parser->source, (struct place){1, 1},
                                  "the template is empty; it needs at least 'from'");
        const struct node *root = advance(parser) ? parse_node(parser, 1) : NULL;
        if (!root || !advance(parser))
            return false;
        if (!root->is_null && document->root)
            return source_problem(parser->source, root->place,
                                  "a second document begins here; a file holds one template");
        if (!root->is_null)
            document->root = root;
    }
    return false;
}

void document_parse(struct source *source, struct document *document)
{
    struct parser parser = {.source = source, .document = document};
    size_t length = strlen(source->text);
    if (!source_require_utf8(source, source->text, length))
        return;
    if (!yaml_parser_initialize(&parser.yaml))
        abort();
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)source->text, length);
    parser.anchors = json_object();
    document->cut_short = !parse_stream(&parser);
    if (!document->root && document->node_count > 0 && document->nodes[0]->kind == NODE_MAPPING)
        document->root = document->nodes[0];
    json_decref(parser.anchors);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
}

void document_clear(struct document *document)
{
    for (size_t i = 0; i < document->node_count; i++) {
        free(document->nodes[i]->text);
        free(document->nodes[i]->items);
        free(document->nodes[i]);
    }
    free(document->nodes);
    *document = (struct document){0};
}

const struct item *node_find(const struct node *node, const char *key)
{
    for (size_t i = 0; node && node->kind == NODE_MAPPING && i < node->count; i++) {
        if (text_equal(node->items[i].key->text, key))
            return &node->items[i];
    }
    return NULL;
}

const struct node *node_get(const struct node *node, const char *key)
{
    const struct item *entry = node_find(node, key);
    return entry ? entry->value : NULL;
}
