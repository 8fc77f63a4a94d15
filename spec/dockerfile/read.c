/* Cuts a Dockerfile into stages and links them. */
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "spec/bounds.h"
#include "spec/dockerfile/dockerfile.h"
#include "spec/dockerfile/stages.h"

#define PLATFORM_ARGS(side)                                                                        \
    side "PLATFORM=linux/amd64", side "OS=linux", side "ARCH=amd64", side "VARIANT="

struct reading {
    const struct dockerfile_request *request;
    char escape;
    struct list globals; /* the args above the first FROM */
    struct stage_row row;
    size_t *numbered; /* the stage of each FROM; the others are images that --from names */
    size_t from_count;
};

static bool expand_global(struct reading *reading, const char *text, char **result,
                          struct error *error)
{
    struct expansion expansion = {.variables = {&reading->globals}, .escape = reading->escape};
    return expand(&expansion, text, result, error);
}

static bool read_global_arg(struct reading *reading, const struct instruction *instruction,
                            struct error *error)
{
    if (!text_equal(instruction->keyword, "ARG")) {
        bool misspelt = text_nearest(instruction->keyword, (const char *[]){"FROM", NULL});
        return fail(error, "%s comes before the first FROM%s", instruction->keyword,
                    misspelt ? "; did you mean 'FROM'?" : "");
    }
    struct stage stage = {.escape = reading->escape, .overrides = *reading->request->overrides};
    struct plan plan = {.result.args = reading->globals};
    struct planner planner = {
        .stage = &stage,
        .plan = &plan,
        .expansion = {.variables = {&plan.result.args}, .escape = reading->escape}};
    bool valid = plan_arg(&planner, instruction, error);
    reading->globals = plan.result.args;
    if (!valid || !*instruction->text)
        return valid && fail(error, "ARG needs an argument");
    uint64_t size = 0;
    for (size_t i = 0; i < reading->globals.count; i++)
        size += strlen(reading->globals.items[i]);
    if (size <= WORD_MAX)
        return true;
    list_clear(&reading->globals);
    return fail(error, "the args above the first FROM are larger than the limit of %u bytes",
                (unsigned)WORD_MAX);
}

static struct stage *add_stage(struct reading *reading, const struct instruction *instruction)
{
    struct stage *stage = ARRAY_APPEND(reading->row.stages, reading->row.count);
    stage->base.position = text_copy(instruction->position);
    stage->is_dockerfile = true;
    stage->escape = reading->escape;
    stage->folder = text_copy(reading->request->folder);
    stage->ignore_file = text_copy(reading->request->ignore_file);
    list_extend(&stage->args, &reading->globals);
    list_extend(&stage->overrides, reading->request->overrides);
    return stage;
}

static bool use_image(const struct reading *reading, const char *image, struct base *base,
                      struct error *error)
{
    const struct dockerfile_request *request = reading->request;
    for (size_t i = 0; i < request->images->count; i++) {
        if (text_equal(request->images->items[i], image)) {
            base->kind = request->bases[i].kind;
            base->name = text_copy(request->bases[i].name);
            base->written = text_copy(request->bases[i].written);
            base->mirror = text_copy(request->bases[i].mirror);
            return true;
        }
    }
    base->kind = text_equal(image, "scratch") ? BASE_SCRATCH : BASE_IMAGE;
    base->name = text_copy(image);
    base->written = text_copy(image);
    return check_image(image, error);
}

static bool name_stage(struct reading *reading, const char *name, struct error *error)
{
    size_t other = 0;
    if (!strchr(LOWER_CASE UPPER_CASE, *name) || name[strspn(name, ALPHANUMERIC "_.-")])
        return fail(error, "'%s' is not a stage's name: start it with a letter", name);
    if (stages_find(&reading->row, name, reading->row.count, &other))
        return fail(error, "another stage is already named '%s'", name);
    reading->row.stages[reading->row.count - 1].name = text_copy(name);
    return true;
}

static bool read_from_line(struct reading *reading, const struct instruction *instruction,
                           struct error *error)
{
    *ARRAY_APPEND(reading->numbered, reading->from_count) = reading->row.count;
    struct base *base = &add_stage(reading, instruction)->base;
    const struct list *words = &instruction->words;
    bool is_named = words->count == 3 && !strcasecmp(words->items[1], "AS");
    if (words->count != 1 && !is_named)
        return fail(error, "FROM takes an image, and AS NAME if wanted");
    const char *flag = pairs_get(&instruction->flags, "platform");
    auto_free char *platform = NULL;
    auto_free char *image = NULL;
    if ((is_named && !name_stage(reading, words->items[2], error)) ||
        !check_flags(instruction, (const char *[]){"platform", NULL}, error) ||
        !expand_global(reading, flag ? flag : "amd64", &platform, error) ||
        !expand_global(reading, words->items[0], &image, error))
        return false;
    if (!strstr(platform, "amd64") && !strstr(platform, "x86_64"))
        return fail(error, "the platform '%s' is not supported, only linux/amd64", platform);
    if (!stages_find(&reading->row, image, reading->row.count - 1, &base->stage))
        return use_image(reading, image, base, error);
    base->kind = BASE_STAGE;
    base->written = take_pointer(image);
    return true;
}

/* An image that --from names becomes a stage with no steps, just before the one that copies. */
static bool link_copy(struct reading *reading, struct instruction *instruction, struct error *error)
{
    const char *flag = pairs_get(&instruction->flags, "from");
    auto_free char *name = NULL;
    if (!flag || !text_equal(instruction->keyword, "COPY"))
        return true;
    if (!expand_global(reading, flag, &name, error))
        return false;
    size_t current = reading->row.count - 1;
    uint64_t number = 0;
    if (parse_number(name, 0, UINT64_MAX, &number, error)) {
        if (number >= reading->from_count - 1)
            return fail(error, "there is no stage %s before this one", name);
        instruction->stage = reading->numbered[number];
        return true;
    }
    if (stages_find(&reading->row, name, reading->row.count, &instruction->stage))
        return instruction->stage < current || fail(error, "a stage cannot copy from itself");
    struct stage *added = add_stage(reading, instruction);
    bool valid = use_image(reading, name, &added->base, error);
    struct stage image = *added;
    *added = reading->row.stages[current];
    reading->row.stages[current] = image;
    reading->numbered[reading->from_count - 1]++;
    instruction->stage = current;
    return valid;
}

static void declare_args(const struct reading *reading, const struct instruction *instruction)
{
    auto_list struct list words = {0};
    split_quoted(instruction->text, reading->escape, &words);
    struct list *declared = reading->request->declared;
    for (size_t i = 0; i < words.count && declared->count < 2 * PAIRS_MAX; i++) {
        *strchrnul(words.items[i], '=') = '\0';
        if (!list_contains(declared, words.items[i]))
            list_add(declared, words.items[i]);
    }
}

static bool read_instruction(struct reading *reading, struct instruction *instruction,
                             struct error *error)
{
    if (text_equal(instruction->keyword, "ARG"))
        declare_args(reading, instruction);
    if (text_equal(instruction->keyword, "FROM"))
        return read_from_line(reading, instruction, error);
    if (reading->row.count == 0)
        return read_global_arg(reading, instruction, error);
    if (!link_copy(reading, instruction, error))
        return false;
    struct stage *stage = &reading->row.stages[reading->row.count - 1];
    *ARRAY_APPEND(stage->instructions, stage->instruction_count) = *instruction;
    *instruction = (struct instruction){0};
    return true;
}

void dockerfile_read(struct source *source, const struct dockerfile_request *request,
                     struct template *template)
{
    auto_script struct script script = {0};
    script_parse(source, &script);
    struct reading reading = {.request = request, .escape = script.escape};
    list_add_each(&reading.globals, PLATFORM_ARGS("TARGET"), PLATFORM_ARGS("BUILD"), NULL);
    for (size_t i = 0; i < script.count; i++) {
        auto_error struct error error = {0};
        if (!read_instruction(&reading, &script.instructions[i], &error))
            source_problem(source, script.instructions[i].place, "%s", error.message);
    }
    size_t target = reading.row.count - 1;
    if (reading.row.count > 0)
        stages_try(&reading.row, source);
    else if (source->problem_count == 0)
        source_problem(source, (struct place){1, 1}, "the Dockerfile has no FROM");
    if (request->target && !stages_find(&reading.row, request->target, reading.row.count, &target))
        source_problem(source, (struct place){1, 1}, "there is no stage '%s', which is the target",
                       request->target);
    if (source->problem_count == 0)
        stages_keep_needed(&reading.row, target, template);
    for (size_t i = 0; i < reading.row.count; i++)
        stage_clear(&reading.row.stages[i]);
    free(reading.row.stages);
    free(reading.numbered);
    list_clear(&reading.globals);
}
