#include "builder/steps/secret_parts.h"

#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/text_file.h"

/* Anything shorter could be an ordinary word. */
#define WITH_DIGIT_LENGTH_MIN 8
#define WITHOUT_DIGIT_LENGTH_MIN 16
/* The first line of every key in OpenSSH's format. */
#define OPENSSH_MAGIC "b3BlbnNzaC1rZXktdjE"

/* The second group of each is the credential. A line that fits the first is tried no further. */
static const char *const SHAPES[] = {
    "^([[:blank:]]*)([^][[:blank:]{}<>\"':=#.]+=*)[[:blank:]]*$",
    "(password|passwd|secret|token|key|auth)[\"']?[[:blank:]:=]+[\"']?([^[:blank:]\"',;]+)",
    "(://[^/@:[:blank:]]*:)([^/@[:blank:]]+)@",
    "(://)([^/@:[:blank:]]+):?@",
    "()([[:alnum:]]{20,})",
};

static bool is_telling(const char *text, bool by_shape_alone)
{
    bool is_path = text[0] == '/' && strchr(text, '.');
    if (is_path || text_starts_with(text, "${") || text_starts_with(text, "-----") ||
        strstr(text, "://") || text_starts_with(text, OPENSSH_MAGIC))
        return false;
    if (strpbrk(text, "0123456789"))
        return strlen(text) >= WITH_DIGIT_LENGTH_MIN;
    return !by_shape_alone && strlen(text) >= WITHOUT_DIGIT_LENGTH_MIN;
}

static bool add_matches(const regex_t *shape, bool by_shape_alone, const char *line,
                        struct list *parts)
{
    regmatch_t groups[3];
    const char *rest = line;
    for (; regexec(shape, rest, COUNT_OF(groups), groups, rest == line ? 0 : REG_NOTBOL) == 0;
         rest += groups[0].rm_eo) {
        auto_free char *part =
            text_copy_span(rest + groups[2].rm_so, (size_t)(groups[2].rm_eo - groups[2].rm_so));
        if (is_telling(part, by_shape_alone))
            list_add(parts, part);
    }
    return rest != line;
}

void secret_parts(const struct buffer *secret, struct list *parts)
{
    auto_list struct list lines = {0};
    auto_buffer struct buffer text = {0};
    auto_error struct error binary = {0};
    if (text_decode("it", buffer_text(secret), secret->size, &text, &binary))
        list_add_split(&lines, buffer_text(&text), "\n");
    regex_t shapes[COUNT_OF(SHAPES)];
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        if (regcomp(&shapes[i], SHAPES[i], REG_EXTENDED | REG_ICASE) != 0)
            abort();
    }
    bool is_public = false;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (text_starts_with(line, "-----"))
            is_public = text_starts_with(line, "-----BEGIN CERTIFICATE");
        if (is_public || add_matches(&shapes[0], false, line, parts))
            continue;
        for (size_t j = 1; j < COUNT_OF(SHAPES); j++)
            add_matches(&shapes[j], j == COUNT_OF(SHAPES) - 1, line, parts);
    }
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        regfree(&shapes[i]);
}
