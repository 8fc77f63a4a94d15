#include "spec/dockerfile/stages.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "spec/bounds.h"
#include "spec/dockerfile/dockerfile.h"

bool stages_find(const struct stage_row *row, const char *name, size_t before, size_t *index)
{
    for (*index = 0; *index < before; (*index)++) {
        if (row->stages[*index].name && !strcasecmp(row->stages[*index].name, name))
            return true;
    }
    return false;
}

/* A name that only a later stage has would otherwise be looked for in a registry. */
static void refuse_forward_copies(struct source *source, const struct stage_row *row,
                                  const struct stage *stage)
{
    for (size_t i = 0; i < stage->instruction_count; i++) {
        const struct instruction *instruction = &stage->instructions[i];
        const char *name = pairs_get(&instruction->flags, "from");
        size_t named = 0;
        if (name && text_equal(instruction->keyword, "COPY") &&
            stages_find(row, name, row->count, &named) && named > instruction->stage)
            source_problem(source, instruction->place,
                           "the stage '%s' comes later; move it above this one", name);
    }
}

void stages_try(const struct stage_row *row, struct source *source)
{
    auto_free struct plan *plans = allocate_array(row->count, sizeof *plans);
    uint64_t text_size = 0;
    for (size_t i = 0; i < row->count && text_size <= PLAN_TEXT_MAX; i++) {
        const struct stage *stage = &row->stages[i];
        const struct inheritance none = {0};
        auto_error struct error error = {0};
        struct planner planner;
        planner_begin(&planner, stage,
                      stage->base.kind == BASE_STAGE ? &plans[stage->base.stage].result : &none,
                      &plans[i]);
        planner.is_trial = true;
        planner.text_size += text_size;
        plan_dockerfile_stage(&planner, source, &error);
        text_size = planner.text_size;
        refuse_forward_copies(source, row, stage);
        if (text_size > PLAN_TEXT_MAX && source->problem_count == 0)
            source_problem(source, (struct place){1, 1},
                           "the stages and their variables are larger than the limit of %u MiB",
                           (unsigned)(PLAN_TEXT_MAX / MIB));
    }
    for (size_t i = 0; i < row->count; i++)
        plan_clear(&plans[i]);
}

/* The index of the stage that an instruction copies from or, past the last, of the base. */
static size_t *link_at(struct stage *stage, size_t index)
{
    if (index == stage->instruction_count)
        return stage->base.kind == BASE_STAGE ? &stage->base.stage : NULL;
    struct instruction *instruction = &stage->instructions[index];
    return pairs_get(&instruction->flags, "from") ? &instruction->stage : NULL;
}

void stages_keep_needed(struct stage_row *row, size_t target, struct template *template)
{
    auto_free bool *needed = allocate_array(row->count, sizeof *needed);
    auto_free size_t *moved = allocate_array(row->count, sizeof *moved);
    needed[target] = true;
    for (size_t i = target + 1; i-- > 0;) {
        for (size_t j = 0; needed[i] && j <= row->stages[i].instruction_count; j++) {
            const size_t *link = link_at(&row->stages[i], j);
            if (link)
                needed[*link] = true;
        }
    }
    for (size_t i = 0; i <= target; i++) {
        if (!needed[i])
            continue;
        for (size_t j = 0; j <= row->stages[i].instruction_count; j++) {
            size_t *link = link_at(&row->stages[i], j);
            if (link)
                *link = moved[*link];
        }
        moved[i] = template->stage_count;
        *ARRAY_APPEND(template->stages, template->stage_count) = row->stages[i];
        row->stages[i] = (struct stage){0};
    }
}
