/* Plans a Dockerfile's stage line by line, with the instructions that only change its state. */
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/files/path.h"
#include "spec/bounds.h"
#include "spec/dockerfile/dockerfile.h"

/* Every value of the line sees the variables as they were before it. */
static bool plan_pairs(struct planner *planner, const struct instruction *instruction,
                       struct list *pairs, struct error *error)
{
    auto_list struct list words = {0};
    split_quoted(instruction->text, planner->stage->escape, &words);
    if (!strchr(words.items[0], '=')) {
        const char *rest = instruction->text + strlen(words.items[0]);
        if (!*rest)
            return fail(error, "%s needs NAME=VALUE", instruction->keyword);
        char *pair = text_format("%s=%s", words.items[0], rest + strspn(rest, " \t"));
        list_clear(&words);
        list_add_owned(&words, pair);
    }
    auto_list struct list expanded = {0};
    for (size_t i = 0; i < words.count; i++) {
        char *equals = strchr(words.items[i], '=');
        if (!equals)
            return fail(error, "'%s' is not NAME=VALUE; put quotes around a value with spaces",
                        words.items[i]);
        *equals = '\0';
        auto_free char *name = NULL;
        auto_free char *value = NULL;
        if (!planner_expand(planner, words.items[i], NULL, &name, error) ||
            !planner_expand(planner, equals + 1, NULL, &value, error))
            return false;
        if (!*name || strchr(name, '='))
            return fail(error, "'%s' is not a name", name);
        list_add_each(&expanded, name, value, NULL);
    }
    for (size_t i = 0; i < expanded.count; i += 2) {
        if (!set_variable(pairs, expanded.items[i], expanded.items[i + 1], error))
            return false;
    }
    return true;
}

static bool plan_env(struct planner *planner, const struct instruction *instruction,
                     struct error *error)
{
    return plan_pairs(planner, instruction, &planner->settings->env, error);
}

static bool plan_label(struct planner *planner, const struct instruction *instruction,
                       struct error *error)
{
    return plan_pairs(planner, instruction, &planner->settings->labels, error);
}

static bool plan_maintainer(struct planner *planner, const struct instruction *instruction,
                            struct error *error)
{
    return set_variable(&planner->settings->labels, "org.opencontainers.image.authors",
                        instruction->text, error);
}

bool plan_arg(struct planner *planner, const struct instruction *instruction, struct error *error)
{
    const struct stage *stage = planner->stage;
    auto_list struct list words = {0};
    split_quoted(instruction->text, stage->escape, &words);
    for (size_t i = 0; i < words.count; i++) {
        char *name = words.items[i];
        char *equals = strchr(name, '=');
        auto_free char *fallback = NULL;
        if (equals)
            *equals = '\0';
        if (!check_variable(name, error) ||
            (equals && !planner_expand(planner, equals + 1, NULL, &fallback, error)))
            return false;
        const char *value = pairs_get(&stage->overrides, name);
        if (!value)
            value = fallback ? fallback : pairs_get(&stage->args, name);
        if (value && !set_variable(&planner->plan->result.args, name, value, error))
            return false;
    }
    return true;
}

static bool plan_user(struct planner *planner, const struct instruction *instruction,
                      struct error *error)
{
    auto_free char *user = NULL;
    if (!planner_expand(planner, instruction->text, check_user, &user, error))
        return false;
    free(planner->settings->user);
    planner->settings->user = take_pointer(user);
    return true;
}

static bool plan_workdir(struct planner *planner, const struct instruction *instruction,
                         struct error *error)
{
    struct settings *settings = planner->settings;
    auto_free char *path = NULL;
    if (!planner_expand(planner, instruction->text, check_path, &path, error))
        return false;
    auto_free char *before = take_pointer(settings->workdir);
    settings->workdir = path_resolve(before, path);
    return check_path(settings->workdir, error) &&
           planner_add_folder(planner, settings->workdir,
                              text_equal(settings->user, "root") ? NULL : settings->user, error);
}

/* A sandbox's whole disk is its own, so all that is left of a volume is its folder. */
static bool plan_volume(struct planner *planner, const struct instruction *instruction,
                        struct error *error)
{
    for (size_t i = 0; i < instruction->words.count; i++) {
        auto_free char *path = NULL;
        if (!planner_expand(planner, instruction->words.items[i], check_path, &path, error))
            return false;
        auto_free char *absolute = path_resolve(NULL, path);
        if (!planner_add_folder(planner, absolute, NULL, error))
            return false;
    }
    return true;
}

static bool add_port(struct list *ports, char *word, struct error *error)
{
    const char *numbers = strsep(&word, "/");
    const char *protocol = word ? word : "tcp";
    auto_free char *first = text_copy_span(numbers, strcspn(numbers, "-"));
    uint64_t low = 0;
    uint64_t high = 0;
    const char *known = !strcasecmp(protocol, "tcp")    ? "tcp"
                        : !strcasecmp(protocol, "udp")  ? "udp"
                        : !strcasecmp(protocol, "sctp") ? "sctp"
                                                        : NULL;
    if (!known || !parse_number(first, 1, UINT16_MAX, &low, error) ||
        !parse_number(strchr(numbers, '-') ? strchr(numbers, '-') + 1 : first, low, UINT16_MAX,
                      &high, error))
        return fail(error, "'%s/%s' is not a port such as 80, 53/udp or 8000-8010", numbers,
                    protocol);
    auto_free char *port = low == high
                               ? text_format("%u/%s", (unsigned)low, known)
                               : text_format("%u-%u/%s", (unsigned)low, (unsigned)high, known);
    if (list_contains(ports, port))
        return true;
    list_add(ports, port);
    return ports->count <= PAIRS_MAX ||
           fail(error, "there are more ports than the limit of %d", PAIRS_MAX);
}

static bool plan_expose(struct planner *planner, const struct instruction *instruction,
                        struct error *error)
{
    auto_free char *text = NULL;
    auto_list struct list words = {0};
    if (!planner_expand(planner, instruction->text, NULL, &text, error))
        return false;
    list_add_split(&words, text, " \t");
    for (size_t i = 0; i < words.count; i++) {
        if (!add_port(&planner->settings->ports, words.items[i], error))
            return false;
    }
    return true;
}

static const struct {
    const char *keyword;
    instruction_planner *plan;
    bool takes_flags;
    const char *refusal;
} meanings[] = {
    {"RUN", plan_run, true},
    {"COPY", plan_copy, true},
    {"ADD", plan_copy, true},
    {"ENV", plan_env},
    {"ARG", plan_arg},
    {"USER", plan_user},
    {"WORKDIR", plan_workdir},
    {"SHELL", plan_shell},
    {"LABEL", plan_label},
    {"EXPOSE", plan_expose},
    {"CMD", plan_cmd},
    {"ENTRYPOINT", plan_entrypoint},
    {"HEALTHCHECK", plan_healthcheck, true},
    {"VOLUME", plan_volume},
    {"MAINTAINER", plan_maintainer},
    {"ONBUILD", .refusal = "put its instruction in the Dockerfile that is built on this one"},
    {"STOPSIGNAL", .refusal = "a sandbox ends without signalling its start, so remove the line"},
};

bool check_flags(const struct instruction *instruction, const char *const *names,
                 struct error *error)
{
    for (size_t i = 0; i < instruction->flags.count; i++) {
        const char *flag = instruction->flags.items[i];
        auto_free char *name = text_copy_span(flag, strcspn(flag, "="));
        const char *const *known = names;
        while (*known && !text_equal(*known, name))
            known++;
        auto_free char *suggestion = *known ? NULL : suggest(name, names);
        if (!*known)
            return fail(error, "%s --%s is not supported%s", instruction->keyword, name,
                        suggestion);
        if (!strchr(flag, '=') && !text_equal(name, "link"))
            return fail(error, "--%s needs a value, as in --%s=VALUE", name, name);
    }
    return true;
}

static bool plan_instruction(struct planner *planner, const struct instruction *instruction,
                             struct error *error)
{
    const char *keyword = instruction->keyword;
    const char *keywords[COUNT_OF(meanings) + 2] = {"FROM"};
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        keywords[i + 1] = meanings[i].keyword;
        if (!text_equal(meanings[i].keyword, keyword))
            continue;
        if (meanings[i].refusal)
            return fail(error, "%s is not supported: %s", keyword, meanings[i].refusal);
        if (!*instruction->text)
            return fail(error, "%s needs an argument", keyword);
        return (meanings[i].takes_flags ||
                check_flags(instruction, (const char *[]){NULL}, error)) &&
               meanings[i].plan(planner, instruction, error);
    }
    const char *nearest = text_nearest(keyword, keywords);
    if (nearest)
        return fail(error, "unknown instruction '%s'; did you mean '%s'?", keyword, nearest);
    return fail(error, "unknown instruction '%s'; does the line above lack a %c at its end?",
                keyword, planner->stage->escape);
}

bool plan_dockerfile_stage(struct planner *planner, struct source *source, struct error *error)
{
    const struct stage *stage = planner->stage;
    for (size_t i = 0; i < stage->instruction_count; i++) {
        const struct instruction *instruction = &stage->instructions[i];
        planner->position = instruction->position;
        planner->expansion =
            (struct expansion){.variables = {&planner->settings->env, &planner->plan->result.args},
                               .escape = stage->escape};
        if (plan_instruction(planner, instruction, error))
            continue;
        if (!planner->is_trial)
            return false;
        bool uncertain = planner->expansion.missed;
        bool too_large = planner->text_size > PLAN_TEXT_MAX;
        if (source && (!uncertain || planner->expansion.syntax_failed || too_large))
            source_problem(source, instruction->place, "%s", error->message);
        if (too_large)
            return false;
    }
    settle_start(planner);
    return true;
}
