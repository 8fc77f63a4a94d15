/*
 * The cache of steps. A key covers the bytes of the layers below, not the steps that made them. So
 * a step that is run again to the same result spoils nothing above it, and one that comes out
 * differently is never paired with layers that were made on its earlier result.
 */
#include <string.h>

#include "builder/steps/records.h"
#include "builder/steps/stage_state.h"
#include "bundle/store/cache.h"
#include "common/base/memory.h"
#include "common/base/text.h"

#define INPUT_BELOW "the layers below it"
#define CHANGES_NAMED 3
/* History only explains, so a part of each digest is plenty. */
#define HISTORY_DIGITS 16

static void list_inputs(const struct build_stage *stage, size_t depth, const struct list *recipe,
                        struct list *inputs)
{
    struct digest below = layers_digest(&stage->layers, depth);
    list_add_format(inputs, INPUT_BELOW "=%s", digest_hex(&below).text);
    list_add_format(inputs, "SOURCE_DATE_EPOCH=%llu", (unsigned long long)stage->epoch);
    list_add_format(inputs, "hardtack's version=%d", STEPS_VERSION);
    if (stage->runs_in)
        list_add_format(inputs, "where it runs=%s", stage->runs_in);
    const struct list *env = stage_env(stage);
    for (size_t i = 0; i < env->count; i++)
        list_add_format(inputs, "variable %s", env->items[i]);
    list_extend(inputs, recipe);
}

static struct digest key_of(const struct build_stage *stage, size_t depth,
                            const struct list *recipe)
{
    auto_list struct list inputs = {0};
    list_inputs(stage, depth, recipe, &inputs);
    auto_hasher struct hasher *hasher = hasher_new();
    for (size_t i = 0; i < inputs.count; i++)
        hasher_add_text(hasher, inputs.items[i]);
    return hasher_finish(hasher);
}

/* `gc` may have taken some of a record's layers, and then none is of use. */
static bool open_layers(struct store *store, const json_t *digests, struct layers *layers,
                        bool *whole, struct error *error)
{
    *whole = false;
    for (size_t i = 0; i < json_array_size(digests); i++) {
        const char *name = json_string_value(json_array_get(digests, i));
        auto_error struct error damaged = {0};
        struct digest digest;
        int fd = -1;
        if (!name || !digest_parse(name, &digest, &damaged))
            return true;
        if (!cache_open(store, AREA_LAYERS, &digest, &fd, error))
            return false;
        if (fd < 0)
            return true;
        layers_push(layers, &digest, &fd);
    }
    *whole = json_is_array(digests);
    return true;
}

bool stage_look_up(struct build_stage *stage, const struct list *recipe, bool *found,
                   json_t **notes, struct error *error)
{
    struct store *store = stage->workshop->store;
    struct digest key = key_of(stage, stage->layers.count, recipe);
    json_auto_t *record = NULL;
    CLEANUP(layers_clear) struct layers layers = {0};
    if (!record_read(store, AREA_STEPS, &key, &record, error) ||
        !open_layers(store, json_object_get(record, "layers"), &layers, found, error))
        return false;
    for (size_t i = 0; *found && i < layers.count; i++)
        layers_push(&stage->layers, &layers.items[i].digest, &layers.items[i].fd);
    if (*found && notes)
        *notes = json_incref(json_object_get(record, "notes"));
    return true;
}

/* Each input's name, with a digest in place of its value. */
static json_t *describe_inputs(const struct build_stage *stage, size_t depth,
                               const struct list *recipe)
{
    auto_list struct list inputs = {0};
    list_inputs(stage, depth, recipe, &inputs);
    json_t *described = json_object();
    for (size_t i = 0; i < inputs.count; i++) {
        const char *input = inputs.items[i];
        auto_free char *name = text_printable(input, strcspn(input, "="));
        const char *earlier = json_string_value(json_object_get(described, name));
        auto_free char *text = text_format("%s%s", earlier ? earlier : "", input);
        struct digest digest = digest_of(text, strlen(text));
        json_object_set_new(described, name,
                            json_stringn(digest_hex(&digest).text, HISTORY_DIGITS));
    }
    return described;
}

static void list_changes(json_t *before, json_t *now, struct list *changes)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(now, name, value) {
        json_t *earlier = json_object_get(before, name);
        if (!json_equal(earlier, value))
            list_add_format(changes, "%s %s", name, earlier ? "changed" : "is new");
    }
    json_object_foreach(before, name, value) {
        if (!json_object_get(now, name))
            list_add_format(changes, "%s is gone", name);
    }
}

static char *explain_miss(json_t *before, json_t *now)
{
    if (!before)
        return text_copy("the step is new");
    auto_list struct list changes = {0};
    list_changes(before, now, &changes);
    if (changes.count == 0)
        return text_copy("its last result is not in the store");
    auto_buffer struct buffer reason = {0};
    for (size_t i = 0; i < smaller(changes.count, CHANGES_NAMED); i++)
        buffer_add_format(&reason, "%s%s", i > 0 ? ", " : "", changes.items[i]);
    if (changes.count > CHANGES_NAMED)
        buffer_add_format(&reason, ", and %zu more", changes.count - CHANGES_NAMED);
    return buffer_take_text(&reason);
}

bool stage_recall(struct build_stage *stage, const struct list *recipe, bool *found, json_t **notes,
                  struct error *error)
{
    struct workshop *workshop = stage->workshop;
    /* One step of a template may consult the cache several times, and each has its own history. */
    stage->place = digest_of(&stage->place, sizeof stage->place);
    size_t depth = stage->layers.count;
    *found = false;
    if (!workshop->no_cache && !stage_look_up(stage, recipe, found, notes, error))
        return false;
    if (*found) {
        progress_note("%s: cached", stage->title);
        return true;
    }
    json_auto_t *before = NULL;
    json_auto_t *now = describe_inputs(stage, depth, recipe);
    if (!record_read(workshop->store, AREA_HISTORY, &stage->place, &before, error))
        return false;
    auto_free char *reason =
        workshop->no_cache ? text_copy("--no-cache was given") : explain_miss(before, now);
    progress_note("%s: cache miss: %s", stage->title, reason);
    return json_equal(before, now) ||
           record_write(workshop->store, AREA_HISTORY, &stage->place, now, error);
}

bool stage_remember(struct build_stage *stage, size_t depth, const struct list *recipe,
                    json_t *notes, struct error *error)
{
    json_t *digests = json_array();
    for (size_t i = depth; i < stage->layers.count; i++)
        json_array_append_new(digests,
                              json_string(digest_name(&stage->layers.items[i].digest).text));
    json_auto_t *record = json_pack("{s:o, s:O*}", "layers", digests, "notes", notes);
    struct digest key = key_of(stage, depth, recipe);
    return record_write(stage->workshop->store, AREA_STEPS, &key, record, error);
}
