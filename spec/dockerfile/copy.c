/* COPY and ADD. */
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/path.h"
#include "spec/dockerfile/dockerfile.h"

static bool read_flags(struct planner *planner, const struct instruction *instruction,
                       struct step *step, struct error *error)
{
    const char *const flags[] = {"from", "chown", "chmod", "link", NULL};
    step->unpack = text_equal(instruction->keyword, "ADD");
    if (!check_flags(instruction, step->unpack ? flags + 1 : flags, error))
        return false;
    step->from_stage = pairs_get(&instruction->flags, "from") != NULL;
    step->stage = step->from_stage ? instruction->stage : 0;

    const char *owner = pairs_get(&instruction->flags, "chown");
    const char *mode = pairs_get(&instruction->flags, "chmod");
    auto_free char *digits = NULL;
    step->has_mode = step->mode_of_folders = mode != NULL;
    if ((owner && !planner_expand(planner, owner, check_user, &step->owner, error)) ||
        (mode && !(planner_expand(planner, mode, NULL, &digits, error) &&
                   parse_mode(digits, &step->mode, error))))
        return false;
    /* Docker gives a lone number to the group as well. */
    if (step->owner && !step->owner[strspn(step->owner, DIGITS)]) {
        auto_free char *number = take_pointer(step->owner);
        step->owner = text_format("%s:%s", number, number);
    }
    return true;
}

static bool plan_heredoc(struct planner *planner, const struct heredoc *heredoc,
                         const struct step *copy, struct error *error)
{
    auto_step struct step step = {
        .kind = STEP_WRITE,
        .path = path_resolve(copy->path, copy->into_folder ? heredoc->name : "."),
        .owner = text_copy(copy->owner),
        .has_mode = copy->has_mode,
        .mode = copy->mode};
    if (heredoc->is_quoted) {
        step.content = text_copy(heredoc->content);
        return planner_add(planner, &step, error);
    }
    planner->expansion.keeps_quotes = true;
    bool expanded = planner_expand(planner, heredoc->content, NULL, &step.content, error);
    planner->expansion.keeps_quotes = false;
    return expanded && planner_add(planner, &step, error);
}

static bool add_source(struct planner *planner, const char *word, struct step *step,
                       struct error *error)
{
    auto_free char *path = NULL;
    if (!planner_expand(planner, word, check_path, &path, error))
        return false;
    if (strstr(path, "://") || text_starts_with(path, "git@"))
        return fail(error, "a URL as a source is not supported; fetch '%s' in a RUN", path);
    if (*path != '/' && !step->from_stage && !check_inside(path, error))
        return false;
    auto_free char *absolute = path_resolve(NULL, path);
    list_add(&step->sources, absolute[1] ? absolute + 1 : ".");
    return true;
}

bool plan_copy(struct planner *planner, const struct instruction *instruction, struct error *error)
{
    const struct list *words = &instruction->words;
    auto_step struct step step = {.kind = STEP_COPY};
    auto_free char *destination = NULL;
    if (!read_flags(planner, instruction, &step, error))
        return false;
    if (words->count < 2 || text_starts_with(words->items[words->count - 1], "<<"))
        return fail(error, "%s needs a source and a destination", instruction->keyword);
    if (!planner_expand(planner, words->items[words->count - 1], check_path, &destination, error))
        return false;
    step.path = path_resolve(planner->settings->workdir, destination);
    step.into_folder = path_names_folder(destination) || words->count > 2;

    size_t heredocs = 0;
    for (size_t i = 0; i + 1 < words->count; i++) {
        bool is_heredoc = heredocs < instruction->heredoc_count &&
                          text_equal(words->items[i], instruction->heredocs[heredocs].word);
        if (is_heredoc ? !plan_heredoc(planner, &instruction->heredocs[heredocs++], &step, error)
                       : !add_source(planner, words->items[i], &step, error))
            return false;
    }
    return step.sources.count == 0 || planner_add(planner, &step, error);
}
