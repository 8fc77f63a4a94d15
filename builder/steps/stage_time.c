/*
 * Each step has a time of its own, which all that it writes gets: the second after the newest file
 * below it. That follows from the layers alone, so the disk is reproducible, and `make` still sees
 * what came later. Commands run by the real clock, which therefore has to be past all of the image.
 */
#include "builder/image/layer.h"
#include "builder/steps/retimer.h"
#include "builder/steps/stage_state.h"
#include "common/base/clock.h"
#include "common/base/memory.h"

/* A base from a host whose clock is this little ahead is waited for, and keeps its times. */
#define SKEW_SECONDS_MAX 10
/* Over a base of this very moment, each step takes a second. More than this is a wrong clock. */
#define WAIT_SECONDS_MAX 600
#define WAIT_TICK_MS 20

struct survey {
    int64_t horizon; /* later times are in the future */
    int64_t next;    /* the second after the newest that is not */
    struct retimer future;
    struct layer_writer *writer;
};

static void survey_clear(struct survey *survey)
{
    retimer_clear(&survey->future);
    layer_writer_free_pointer(&survey->writer);
}

static bool note_time(void *context, const struct entry *entry, struct error *error)
{
    struct survey *survey = context;
    if (entry->mtime > survey->horizon)
        return retimer_note(&survey->future, entry, error);
    if (entry->mtime >= survey->next)
        survey->next = entry->mtime + 1;
    return true;
}

static bool survey_stage(struct build_stage *stage, struct survey *survey, struct tree **tree,
                         struct error *error)
{
    survey->next = (int64_t)stage->epoch;
    return layers_tree(&stage->layers, tree, error) &&
           tree_walk(*tree, "/", note_time, survey, error);
}

bool stage_next_time(struct build_stage *stage, int64_t *next, struct error *error)
{
    CLEANUP(survey_clear) struct survey survey = {.horizon = INT64_MAX - 1};
    struct tree *tree = NULL;
    bool surveyed = survey_stage(stage, &survey, &tree, error);
    *next = survey.next;
    return surveyed;
}

bool stage_await_next_time(struct build_stage *stage, int64_t *next, struct error *error)
{
    if (!stage_next_time(stage, next, error))
        return false;
    /* Unlike the finer clocks, time() is never ahead of the one that stamps files. */
    while (time(NULL) < *next) {
        if (*next - time(NULL) > WAIT_SECONDS_MAX) {
            error_set(error, ERROR_FAILURE,
                      "the image's files are %lld seconds ahead of this host's clock, so what is "
                      "written now would seem older",
                      (long long)(*next - time(NULL)));
            return fail_hint(error, "set the clock; if it is right, `hardtack gc --all` drops what "
                                    "was cached while it was not");
        }
        sleep_ms(WAIT_TICK_MS);
    }
    return true;
}

static bool bring_back(void *context, const struct entry *given, struct error *error)
{
    struct survey *survey = context;
    struct entry entry = *given;
    return retimer_apply(&survey->future, &entry, error) &&
           ((entry.mtime == given->mtime && entry.data.place == given->data.place) ||
            layer_add(survey->writer, &entry, error));
}

static bool add_correction(struct build_stage *stage, struct error *error)
{
    int64_t now = (int64_t)larger((uint64_t)time(NULL), stage->epoch);
    CLEANUP(survey_clear) struct survey survey = {.horizon = now + SKEW_SECONDS_MAX};
    struct tree *tree = NULL;
    if (!survey_stage(stage, &survey, &tree, error))
        return false;
    if (survey.future.count == 0)
        return true;
    survey.future.first = survey.next;
    auto_close int layer = -1;
    return store_temporary_file(stage->workshop->store, &layer, error) &&
           layer_begin(layer, &survey.writer, error) &&
           tree_walk(tree, "/", bring_back, &survey, error) && layer_finish(survey.writer, error) &&
           stage_add_archive(stage, layer, error);
}

bool stage_leave_the_future(struct build_stage *stage, struct error *error)
{
    auto_list struct list recipe = {0};
    list_add(&recipe, "times in the future=");
    size_t depth = stage_depth(stage);
    bool found = depth == 0;
    if (!found && !stage_look_up(stage, &recipe, &found, NULL, error))
        return false;
    return found ||
           (add_correction(stage, error) && stage_remember(stage, depth, &recipe, NULL, error));
}
