#include "builder/packages/requirements.h"

#include <string.h>

#include "common/base/buffer.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define BLANKS " \t"

bool is_python_archive(const char *name)
{
    static const char *const endings[] = {".whl", ".tar.gz", ".tgz", ".tar.bz2", ".zip"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return false;
}

/* Gives the next line, joined with its continuations and without its comment. */
static char *take_line(const char **text)
{
    auto_buffer struct buffer line = {0};
    bool in_comment = false;
    for (; **text && **text != '\n'; ++*text) {
        const char *rest = text_after(*text, "\\\n");
        if (rest && !in_comment) {
            *text = rest - 1;
            continue;
        }
        in_comment |= **text == '#' && (!line.size || strchr(BLANKS, line.data[line.size - 1]));
        if (!in_comment && (line.size || !strchr(BLANKS, **text)))
            buffer_add(&line, *text, 1);
    }
    *text += **text == '\n';
    while (line.size > 0 && strchr(BLANKS, line.data[line.size - 1]))
        line.data[--line.size] = '\0';
    return buffer_take_text(&line);
}

/* The value of "-x VALUE", "-xVALUE", "--name VALUE" or "--name=VALUE"; or NULL. */
static char *option_value(const char *line, const char *letter, const char *name)
{
    const char *value = text_after(line, name);
    if (value && !strchr(BLANKS "=", *value))
        return NULL;
    value = value ? value : text_after(line, letter);
    if (!value)
        return NULL;
    value += strspn(value, BLANKS "=");
    bool quoted = *value == '"' || *value == '\'';
    const char *ends = !quoted ? BLANKS : *value == '"' ? "\"" : "'";
    return text_copy_span(value + quoted, strcspn(value + quoted, ends));
}

static void scan_line(const char *line, struct requirements *found)
{
    const struct {
        const char *letter;
        const char *name;
        struct list *list;
    } options[] = {
        {"-r", "--requirement", &found->includes},
        {"-c", "--constraint", &found->includes},
        {"-e", "--editable", &found->packages},
        {"-f", "--find-links", &found->link_folders},
    };
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        auto_free char *value = option_value(line, options[i].letter, options[i].name);
        if (!value)
            continue;
        if (!strstr(value, "://"))
            list_add(options[i].list, value);
        else if (options[i].list == &found->link_folders)
            list_add(&found->options, line);
        else if (options[i].list == &found->includes)
            found->includes_remote = true;
        return;
    }
    auto_free char *word = text_copy_span(line, strcspn(line, BLANKS ";"));
    if (*word == '-' && !text_equal(word, "--require-hashes"))
        list_add(&found->options, line);
    else if (*word == '.' || (is_python_archive(word) && !strchr(word, ':')))
        list_add(&found->packages, word);
}

void requirements_scan(const char *text, struct requirements *found)
{
    while (*text) {
        auto_free char *line = take_line(&text);
        scan_line(line, found);
    }
}

void requirements_clear(struct requirements *found)
{
    list_clear(&found->includes);
    list_clear(&found->link_folders);
    list_clear(&found->packages);
    list_clear(&found->options);
}
