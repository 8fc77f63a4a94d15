#include "builder/steps/recorder.h"

#include <fnmatch.h>
#include <string.h>

#include "builder/image/difference.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/reader.h"
#include "common/text.h"

/* A .pyc file begins with a magic number, flags, and its source's time and size. */
#define PYC_HEADER_SIZE 16
#define PYC_TIME_OFFSET 8
/* Python compiles a larger one again, as it does any whose time is wrong. */
#define PYC_SIZE_MAX (64 * MIB)
#define PYC_FOLDER "__pycache__"

/* What package managers write for themselves. It differs from run to run, and nothing needs it. */
static const char *const LEFT_OUT[] = {
    "/etc/machine-id",
    "/home/*/.cache/pip",
    "/home/*/.npm/_cacache",
    "/home/*/.npm/_logs",
    "/root/.cache/pip",
    "/root/.npm/_cacache",
    "/root/.npm/_logs",
    "/tmp/hsperfdata_*",
    "/tmp/node-compile-cache",
    "/var/cache/apt/*.bin",
    "/var/cache/apt/archives/*.deb",
    "/var/cache/debconf/*-old",
    "/var/cache/ldconfig/aux-cache",
    "/var/lib/dbus/machine-id",
    "/var/lib/dpkg/*-old",
    "/var/log/alternatives.log",
    "/var/log/apt/*",
    "/var/log/dpkg.log",
    "/var/log/fontconfig.log",
};

bool recorder_begin(struct recorder *recorder, int layer, struct error *error)
{
    return layer_begin(layer, &recorder->writer, error);
}

static bool covers(const char *pattern, const char *path)
{
    size_t literal = strcspn(pattern, "*?[\\");
    return strncmp(pattern, path, literal) == 0 &&
           fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

bool recorder_leaves_out(const struct recorder *recorder, const char *path)
{
    for (size_t i = 0; recorder->find_time && i < COUNT_OF(LEFT_OUT); i++) {
        if (covers(LEFT_OUT[i], path))
            return true;
    }
    for (size_t i = 0; recorder->left_out && i < recorder->left_out->count; i++) {
        if (covers(recorder->left_out->items[i], path))
            return true;
    }
    return false;
}

/*
 * A file whose time the step left alone keeps it, even if the base is newer than the epoch. Seconds
 * alone cannot tell: a step may well run within the second in which its base was made.
 */
static int64_t settle_time(struct recorder *recorder, const char *path, bool follow,
                           struct timespec mtime)
{
    struct entry before;
    if (mtime.tv_sec <= (int64_t)recorder->epoch ||
        (tree_find(recorder->below, path, follow, &before) && before.mtime == mtime.tv_sec &&
         before.mtime_ns == mtime.tv_nsec))
        return mtime.tv_sec;
    return (int64_t)recorder->epoch;
}

/* "/a/__pycache__/b.cpython-311.pyc" comes from "/a/b.py". NULL for any other file. */
static char *source_of_pyc(const char *path)
{
    const char *name = path_name(path);
    auto_free char *folder = text_copy_span(path, (size_t)(name - path));
    if (!text_ends_with(name, ".pyc") || !text_ends_with(folder, "/" PYC_FOLDER "/"))
        return NULL;
    return text_format("%.*s%.*s.py", (int)(strlen(folder) - strlen(PYC_FOLDER "/")), folder,
                       (int)strcspn(name, "."), name);
}

/* Gives the .pyc file the time that its source ends with, unless it was stale already. */
static void retime_pyc(struct recorder *recorder, const char *source, struct buffer *pyc)
{
    struct reader header = reader_of(pyc->data, pyc->size);
    reader_bytes(&header, 2);
    bool has_magic = reader_big_endian(&header, 2) == ('\r' << 8 | '\n');
    bool checked_by_time = reader_number(&header, 4) == 0;
    int64_t compiled_from = (int64_t)reader_number(&header, 4);
    if (pyc->size < PYC_HEADER_SIZE || !has_magic || !checked_by_time)
        return;
    struct timespec mtime = {.tv_sec = compiled_from};
    struct entry before;
    if (!recorder->find_time(recorder->context, source, &mtime) &&
        tree_find(recorder->below, source, true, &before))
        mtime.tv_nsec = before.mtime_ns;
    bool stale = mtime.tv_sec != compiled_from;
    uint32_t settled = stale ? 0 : (uint32_t)settle_time(recorder, source, true, mtime);
    for (size_t i = 0; i < sizeof settled; i++)
        pyc->data[PYC_TIME_OFFSET + i] = (char)(settled >> 8 * i);
}

/*
 * With every time clamped, an edit that keeps a source's size is one that Python cannot see. What
 * lower layers compiled from it has to go.
 */
static bool remove_outdated_pycs(struct recorder *recorder, const struct entry *source,
                                 struct error *error)
{
    struct entry before;
    if (!text_ends_with(source->path, ".py") ||
        !tree_find(recorder->below, source->path, false, &before) || !S_ISREG(before.mode) ||
        before.mtime != source->mtime || before.size != source->size)
        return true;
    auto_free char *parent = path_parent(before.path);
    auto_free char *folder = text_format("%s/" PYC_FOLDER, text_equal(parent, "/") ? "" : parent);
    const char *name = path_name(source->path);
    auto_free char *prefix = text_copy_span(name, strlen(name) - strlen("py"));
    auto_list struct list names = {0};
    bool same = true;
    if (tree_list(recorder->below, folder, &names) &&
        !contents_compare(&before, source, &same, error))
        return false;
    for (size_t i = 0; !same && i < names.count; i++) {
        auto_free char *path = text_format("%s/%s", folder, names.items[i]);
        if (text_starts_with(names.items[i], prefix) && !recorder_remove(recorder, path, error))
            return false;
    }
    return true;
}

bool recorder_add(struct recorder *recorder, const struct entry *given, struct error *error)
{
    if (recorder_leaves_out(recorder, given->path))
        return true;
    struct entry entry = *given;
    if (entry.hard_link && recorder_leaves_out(recorder, entry.hard_link))
        entry.hard_link = NULL;

    auto_buffer struct buffer pyc = {0};
    if (recorder->find_time) {
        entry.mtime = settle_time(recorder, entry.path, false,
                                  (struct timespec){entry.mtime, entry.mtime_ns});
        if (entry.mtime != given->mtime || entry.mtime == (int64_t)recorder->epoch)
            entry.mtime_ns = 0;
        auto_free char *source = source_of_pyc(entry.path);
        if (source && S_ISREG(entry.mode) && !entry.hard_link && entry.size <= PYC_SIZE_MAX) {
            if (!entry_read(given, PYC_SIZE_MAX, &pyc, error))
                return false;
            retime_pyc(recorder, source, &pyc);
            entry.data = (struct file_data){.place = DATA_IN_MEMORY, .bytes = buffer_text(&pyc)};
        }
    }
    if (S_ISREG(entry.mode) && !remove_outdated_pycs(recorder, &entry, error))
        return false;
    return layer_add(recorder->writer, &entry, error);
}

bool recorder_remove(struct recorder *recorder, const char *path, struct error *error)
{
    struct entry before;
    return !tree_find(recorder->below, path, false, &before) ||
           layer_remove(recorder->writer, path, error);
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    return layer_finish(recorder->writer, error);
}

void recorder_clear(struct recorder *recorder)
{
    layer_writer_free_pointer(&recorder->writer);
    recorder->writer = NULL;
}
