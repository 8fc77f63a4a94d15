#include "spec/dockerfile/instruction.h"

#include <string.h>

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/json.h"
#include "spec/bounds.h"
#include "spec/expand.h"
#include "spec/values.h"

#define BLANKS " \t\v\f"

struct lines {
    struct source *source;
    const char *next;
    size_t number;     /* of the line last taken */
    const char *start; /* and its place in the source */
};

/* NULL at the end. */
static char *take_line(struct lines *lines)
{
    if (!*lines->next)
        return NULL;
    size_t length = strcspn(lines->next, "\n");
    lines->start = lines->next;
    lines->next += length + (lines->next[length] == '\n');
    lines->number++;
    return text_copy_span(lines->start, length);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static size_t trimmed_length(const char *text)
{
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        length--;
    return length;
}

/* The value of `# name = value`, or NULL. */
static char *directive(const char *line, const char *name)
{
    line = skip_blanks(line);
    if (*line != '#' || strncasecmp(line = skip_blanks(line + 1), name, strlen(name)) != 0)
        return NULL;
    line = skip_blanks(line + strlen(name));
    if (*line != '=')
        return NULL;
    line = skip_blanks(line + 1);
    return text_copy_span(line, trimmed_length(line));
}

/* Directives count only at the very top. Later, they are comments. */
static char read_directives(struct lines lines)
{
    for (char escape = '\\';;) {
        auto_free char *line = take_line(&lines);
        auto_free char *chosen = line ? directive(line, "escape") : NULL;
        auto_free char *syntax = line ? directive(line, "syntax") : NULL;
        auto_free char *check = line ? directive(line, "check") : NULL;
        struct place place = {lines.number, 1};
        if (!chosen && !syntax && !check)
            return escape;
        if (chosen && strlen(chosen) == 1 && strchr("\\`", *chosen))
            escape = *chosen;
        else if (chosen)
            source_problem(lines.source, place, "the escape character must be \\ or `");
        if (syntax && !strstr(syntax, "docker/dockerfile"))
            source_problem(lines.source, place,
                           "the syntax '%s' is not supported, only docker/dockerfile", syntax);
    }
}

/* Joins continued lines, leaving out the comments and empty lines before and among them. */
static char *take_joined(struct lines *lines, char escape, struct place *place)
{
    auto_buffer struct buffer joined = {0};
    for (*place = (struct place){0};;) {
        auto_free char *line = take_line(lines);
        if (!line)
            break;
        const char *first = skip_blanks(line);
        if (*first == '#' || *first == '\0')
            continue;
        if (place->line == 0)
            *place = (struct place){lines->number, (size_t)(first - line) + 1};
        if (lines->source->problem_count == 0)
            source_require_utf8(lines->source, lines->start, strlen(line));
        size_t length = trimmed_length(line);
        bool goes_on = line[length - 1] == escape;
        buffer_add(&joined, line, length - goes_on);
        if (!goes_on)
            break;
    }
    return place->line > 0 ? buffer_take_text(&joined) : NULL;
}

static size_t quoted_word_length(const char *text, char escape)
{
    size_t length = 0;
    for (char quote = 0; text[length] && (quote || !strchr(BLANKS, text[length])); length++) {
        if (text[length] == escape && quote != '\'' && text[length + 1])
            length++;
        else if (text[length] == quote)
            quote = 0;
        else if (!quote && (text[length] == '"' || text[length] == '\''))
            quote = text[length];
    }
    return length;
}

void split_quoted(const char *text, char escape, struct list *words)
{
    for (text = skip_blanks(text); *text; text = skip_blanks(text)) {
        size_t length = quoted_word_length(text, escape);
        list_add_owned(words, text_copy_span(text, length));
        text += length;
    }
}

bool split_json(const char *text, struct list *words)
{
    /* An array of strings does not nest, so there is no need to follow one that does. */
    if (*text != '[' || !strchr("\"]", *skip_blanks(text + 1)))
        return false;
    auto_error struct error ignored = {0};
    json_auto_t *array = json_loads(text, 0, NULL);
    if (array && json_to_list(array, "the array", words, &ignored))
        return true;
    list_clear(words);
    return false;
}

static void take_apart(const char *line, char escape, struct instruction *instruction)
{
    line = skip_blanks(line);
    size_t length = strcspn(line, BLANKS);
    instruction->keyword = text_copy_span(line, length);
    for (char *letter = instruction->keyword; *letter; letter++)
        *letter = (char)(*letter >= 'a' && *letter <= 'z' ? *letter - 'a' + 'A' : *letter);
    for (line = skip_blanks(line + length); text_starts_with(line, "--");) {
        length = quoted_word_length(line, escape);
        if (length > 2)
            list_add_owned(&instruction->flags, text_copy_span(line + 2, length - 2));
        line = skip_blanks(line + length);
        if (length == 2)
            break;
    }
    instruction->text = text_copy_span(line, trimmed_length(line));
    instruction->is_json = split_json(instruction->text, &instruction->words);
    if (!instruction->is_json)
        list_add_split(&instruction->words, instruction->text, BLANKS);
}

static void read_heredoc(struct lines *lines, const char *word, struct instruction *instruction)
{
    const char *marker = text_after(word + strspn(word, DIGITS), "<<");
    bool strips_tabs = marker && *marker == '-';
    if (!marker || !marker[strips_tabs] || strchr(marker, '<'))
        return;
    marker += strips_tabs;
    auto_error struct error ignored = {0};
    struct expansion expansion = {.escape = '\\', .keeps_unknown = true};
    char *name = NULL;
    if (!expand(&expansion, marker, &name, &ignored))
        return;
    struct heredoc *heredoc = ARRAY_APPEND(instruction->heredocs, instruction->heredoc_count);
    *heredoc = (struct heredoc){
        .word = text_copy(word), .name = name, .is_quoted = strpbrk(marker, "\"'\\") != NULL};
    struct buffer content = {0};
    for (;;) {
        auto_free char *line = take_line(lines);
        const char *text = line && strips_tabs ? line + strspn(line, "\t") : line;
        if (!line)
            source_problem(lines->source, instruction->place,
                           "the heredoc has no last line '%s', with no space around it", name);
        if (!line || text_equal(text, name))
            break;
        if (lines->source->problem_count == 0)
            source_require_utf8(lines->source, lines->start, strlen(line));
        buffer_add_format(&content, "%s\n", text);
    }
    heredoc->content = buffer_take_text(&content);
}

static void read_heredocs(struct lines *lines, struct instruction *instruction)
{
    const char *keyword = instruction->keyword;
    if (instruction->is_json ||
        !(text_equal(keyword, "RUN") || text_equal(keyword, "COPY") || text_equal(keyword, "ADD")))
        return;
    auto_list struct list words = {0};
    split_quoted(instruction->text, '\\', &words);
    for (size_t i = 0; i < words.count && instruction->heredoc_count < STEPS_MAX; i++)
        read_heredoc(lines, words.items[i], instruction);
}

void script_parse(struct source *source, struct script *script)
{
    struct lines lines = {.source = source, .next = source->text};
    script->escape = read_directives(lines);
    for (;;) {
        struct place place;
        auto_free char *line = take_joined(&lines, script->escape, &place);
        if (!line)
            return;
        if (script->count == STEPS_MAX) {
            source_problem(source, place, "there are more instructions than the limit of %d",
                           STEPS_MAX);
            return;
        }
        if (strlen(line) > WORD_MAX) {
            source_problem(source, place, "the instruction is longer than the limit of %u bytes",
                           (unsigned)WORD_MAX);
            continue;
        }
        struct instruction *instruction = ARRAY_APPEND(script->instructions, script->count);
        instruction->place = place;
        instruction->position = source_position(source, place);
        take_apart(line, script->escape, instruction);
        read_heredocs(&lines, instruction);
    }
}

void instruction_clear(struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->heredoc_count; i++) {
        free(instruction->heredocs[i].word);
        free(instruction->heredocs[i].name);
        free(instruction->heredocs[i].content);
    }
    free(instruction->heredocs);
    free(instruction->keyword);
    free(instruction->position);
    free(instruction->text);
    list_clear(&instruction->flags);
    list_clear(&instruction->words);
    *instruction = (struct instruction){0};
}

void script_clear(struct script *script)
{
    for (size_t i = 0; i < script->count; i++)
        instruction_clear(&script->instructions[i]);
    free(script->instructions);
    *script = (struct script){0};
}
