#include "builder/steps/retimer.h"

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"

/*
 * Up to this many times become a second each, as some tools read no finer. More share one second,
 * so that the image's time does not run ahead of the clock.
 */
#define WHOLE_SECONDS_MAX 16

static int compare_times(const void *first, const void *second)
{
    const struct timespec *one = first;
    const struct timespec *other = second;
    if (one->tv_sec != other->tv_sec)
        return one->tv_sec < other->tv_sec ? -1 : 1;
    return (one->tv_nsec > other->tv_nsec) - (one->tv_nsec < other->tv_nsec);
}

bool retimer_note(void *context, const struct entry *entry, struct error *error)
{
    (void)error;
    struct retimer *retimer = context;
    struct timespec time = {entry->mtime, entry->mtime_ns};
    if (retimer->count == 0 || compare_times(&retimer->times[retimer->count - 1], &time) != 0)
        *ARRAY_APPEND(retimer->times, retimer->count) = time;
    if (!retimer->sources)
        retimer->sources = json_object();
    if (text_ends_with(entry->path, ".py"))
        json_object_set_new_nocheck(
            retimer->sources, entry->path,
            json_pack("[II]", (json_int_t)time.tv_sec, (json_int_t)time.tv_nsec));
    return true;
}

static void keep_distinct_times(struct retimer *retimer)
{
    qsort(retimer->times, retimer->count, sizeof *retimer->times, compare_times);
    size_t kept = 1;
    for (size_t i = 1; i < retimer->count; i++) {
        if (compare_times(&retimer->times[kept - 1], &retimer->times[i]) != 0)
            retimer->times[kept++] = retimer->times[i];
    }
    retimer->count = kept;
    retimer->is_sorted = true;
}

static struct timespec move(const struct retimer *retimer, struct timespec time)
{
    const struct timespec *found =
        bsearch(&time, retimer->times, retimer->count, sizeof time, compare_times);
    if (!found)
        return time;
    int64_t rank = found - retimer->times;
    if (retimer->count <= WHOLE_SECONDS_MAX)
        return (struct timespec){.tv_sec = retimer->first + rank};
    return (struct timespec){retimer->first, rank * (int64_t)(NS_PER_SECOND / retimer->count)};
}

bool retimer_apply(struct retimer *retimer, struct entry *entry, struct error *error)
{
    if (retimer->count == 0)
        return true;
    if (!retimer->is_sorted)
        keep_distinct_times(retimer);
    struct timespec time = move(retimer, (struct timespec){entry->mtime, entry->mtime_ns});
    entry->mtime = time.tv_sec;
    entry->mtime_ns = (uint32_t)time.tv_nsec;

    auto_free char *source = pyc_source_of(entry->path);
    const json_t *noted = source ? json_object_get(retimer->sources, source) : NULL;
    if (!noted)
        return true;
    time = (struct timespec){json_integer_value(json_array_get(noted, 0)),
                             json_integer_value(json_array_get(noted, 1))};
    struct pyc *pyc = &retimer->pyc;
    pyc_clear(pyc);
    if (!pyc_read(entry, pyc, error))
        return false;
    if (pyc->is_timed)
        pyc_set_time(pyc, pyc->compiled_from == time.tv_sec ? move(retimer, time).tv_sec : 0,
                     entry);
    return true;
}

void retimer_clear(struct retimer *retimer)
{
    free(retimer->times);
    json_decref(retimer->sources);
    pyc_clear(&retimer->pyc);
    *retimer = (struct retimer){0};
}
