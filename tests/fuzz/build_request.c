/* A request to build, from its JSON to a template that the builder has read. */
#include <assert.h>
#include <string.h>

#include "common/base/text.h"
#include "server/templates/names.h"
#include "server/templates/translation.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/plans.h"

#define PARENT "sha256:0000000000000000000000000000000000000000000000000000000000000000"

/* Every command of the request is there unchanged and in order, and nothing reads the host. */
static void assert_steps_are_tame(const struct stage *stage, json_t *steps)
{
    size_t next = 0;
    for (size_t i = 0; i < stage->step_count; i++) {
        const struct step *step = &stage->steps[i];
        assert(step->secrets.count == 0 && step->packages.count == 0);
        assert(step->kind != STEP_COPY ||
               (text_starts_with(step->archive, TRANSLATION_UPLOADS "/") &&
                !strchr(step->archive, '.')));
        assert(step->kind != STEP_RUN || step->no_network);
        if (step->kind != STEP_RUN || step->command.count != 4)
            continue;
        json_t *given = NULL;
        do
            given = json_array_get(steps, next++);
        while (strcasecmp(json_string_value(json_object_get(given, "type")), "RUN") != 0);
        assert(text_equal(step->command.items[3],
                          json_string_value(json_array_get(json_object_get(given, "args"), 0))));
    }
}

static void check_translation(json_t *body)
{
    static const struct settings no_settings;
    const char *image = json_string_value(json_object_get(body, "fromImage"));
    const struct groundwork groundwork = {.image = image, .bundle = PARENT, .parent = &no_settings};
    auto_error struct error error = {0};
    auto_translation struct translation translation = {0};
    if (!translate(body, &groundwork, &translation, &error))
        return;
    size_t lines = 0;
    for (size_t i = 0; i < translation.yaml.size; i++)
        lines += translation.yaml.data[i] == '\n';
    assert(lines == translation.steps.count);

    auto_template struct template template = {0};
    if (!parse_text("/nonexistent/" TRANSLATION_FILE, translation.yaml.data, translation.yaml.size,
                    &template, &error))
        return;
    const struct stage *stage = &template.stages[0];
    assert(template.stage_count == 1 && !template.kernel);
    assert(groundwork.image ? stage->base.kind == BASE_IMAGE || stage->base.kind == BASE_SCRATCH
                            : text_equal(stage->base.name, PARENT));
    assert(stage->settings.network.mode == NETWORK_NONE);
    assert_steps_are_tame(stage, json_object_get(body, "steps"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    json_auto_t *body = NULL;
    if (json_parse(data, size, "the body", &body, &error)) {
        check_translation(body);
        return 0;
    }
    auto_free char *text = text_copy_span((const char *)data, size);
    auto_template_name struct template_name name = {0};
    if (template_name_parse_new(text, &name, &error))
        assert(name.name[0] != '-' && !strpbrk(name.name, ":@ \n"));
    return 0;
}
