#include "builder/steps/copy.h"

#include <archive.h>
#include <string.h>

#include "builder/steps/file_steps.h"
#include "builder/steps/retimer.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

/* Beyond this, the log cannot say which file missed the cache, as that costs time and memory. */
#define FILES_NAMED_MAX 5000

/* Where the entries of one source go. */
struct placing {
    const struct copy *copy;
    struct draft *draft;
    struct owner owner;
    bool into_folder;
    const char *source;      /* in a tree or an archive: what every path there begins with */
    struct retimer *retimer; /* and what gives their times */
};

/*
 * As in git, all that counts of a mode is whether the file can be executed. The rest is the umask
 * of whoever checked the template out, and must not change the disk.
 */
static uint32_t mode_of(mode_t mode)
{
    if (S_ISLNK(mode))
        return S_IFLNK | 0777;
    return (mode & S_IFMT) | (S_ISDIR(mode) || mode & S_IXUSR ? 0755 : 0644);
}

static bool open_archive(struct copy *copy, struct list *recipe, struct error *error)
{
    struct stat status;
    struct digest digest;
    if (!context_open(copy->context, copy->step->archive, &copy->archive, error))
        return false;
    if (fstat(copy->archive, &status) < 0 || !S_ISREG(status.st_mode))
        return fail(error, "%s is not a file", copy->step->archive);
    if (!file_digests_get(copy->context->digests, copy->archive, &digest, error))
        return false;
    list_add_format(recipe, "its archive=%s", digest_hex(&digest).text);
    return true;
}

bool copy_prepare(struct copy *copy, struct list *recipe, struct error *error)
{
    list_add_format(recipe, "the kind of template=%d", copy->as_docker);
    if (copy->step->archive)
        return open_archive(copy, recipe, error);
    if (copy->from) {
        struct digest digest = layers_digest(&copy->from->layers, copy->from->layers.count);
        list_add_format(recipe, "the stage that it copies from=%s", digest_hex(&digest).text);
        return true;
    }
    const struct list *sources = &copy->step->sources;
    for (size_t i = 0; i < sources->count; i++) {
        if (!context_gather(copy->context, sources->items[i], &copy->files, error))
            return false;
    }
    auto_hasher struct hasher *hasher = hasher_new();
    for (size_t i = 0; i < copy->files.count; i++) {
        const struct context_file *file = &copy->files.items[i];
        auto_free char *input = text_format(
            "%s=%zu %zu %o %s", file->path, strlen(file->path), file->below, mode_of(file->mode),
            file->target ? file->target : digest_hex(&file->digest).text);
        if (copy->files.count <= FILES_NAMED_MAX)
            list_add(recipe, input);
        else
            hasher_add_text(hasher, input);
    }
    struct digest all = hasher_finish(hasher);
    if (copy->files.count > FILES_NAMED_MAX)
        list_add_format(recipe, "one of its many files=%s", digest_hex(&all).text);
    return true;
}

static char *destination_of(const struct placing *placing, const char *below)
{
    const char *folder = placing->copy->step->path;
    return text_format("%s/%s", text_equal(folder, "/") ? "" : folder, below);
}

static bool add_at(const struct placing *placing, const char *path, struct entry entry,
                   struct error *error)
{
    const struct step *step = placing->copy->step;
    entry.path = path;
    if (step->owner) {
        entry.uid = placing->owner.uid;
        entry.gid = placing->owner.gid;
    }
    if (step->has_mode && !S_ISLNK(entry.mode) && (!S_ISDIR(entry.mode) || step->mode_of_folders))
        entry.mode = (entry.mode & S_IFMT) | step->mode;

    /* What is copied into /bin must not cost the image its link from there to /usr/bin. */
    struct entry existing;
    if (S_ISDIR(entry.mode) && tree_find(placing->draft->below, path, true, &existing) &&
        S_ISDIR(existing.mode)) {
        tree_find(placing->draft->below, path, false, &existing);
        if (S_ISLNK(existing.mode) || step->archive || (!placing->copy->as_docker && !step->owner))
            return true;
        if (!placing->copy->as_docker)
            entry.mode = existing.mode;
    }
    return draft_add(placing->draft, &entry, error);
}

/* A folder gives its contents, so all that it needs itself is somewhere for them to go. */
static bool place_source(const struct placing *placing, const char *name, const struct entry *entry,
                         struct error *error)
{
    const struct step *step = placing->copy->step;
    bool inside = S_ISDIR(entry->mode) || placing->into_folder;
    auto_free char *folder = inside ? text_copy(step->path) : path_parent(step->path);
    if (!draft_make_folder(placing->draft, folder, placing->owner, error))
        return false;
    auto_free char *path = inside ? destination_of(placing, name) : text_copy(step->path);
    return S_ISDIR(entry->mode) || add_at(placing, path, *entry, error);
}

static bool place_below(const struct placing *placing, const char *below, struct entry entry,
                        struct error *error)
{
    auto_free char *path = destination_of(placing, below);
    return add_at(placing, path, entry, error);
}

static const char *below_source(const struct placing *placing, const char *path)
{
    path += strlen(placing->source);
    return path + strspn(path, "/");
}

static bool place_from_image(void *context, const struct entry *given, struct error *error)
{
    const struct placing *placing = context;
    struct entry entry = *given;
    auto_free char *link = NULL;
    if (entry.hard_link)
        entry.hard_link = link = destination_of(placing, below_source(placing, entry.hard_link));
    const char *below = below_source(placing, entry.path);
    return !*below || (retimer_apply(placing->retimer, &entry, error) &&
                       place_below(placing, below, entry, error));
}

static bool note_time_in_archive(void *retimer, enum change change, const struct entry *entry,
                                 struct error *error)
{
    return change != CHANGE_ADD || retimer_note(retimer, entry, error);
}

static bool place_from_archive(void *context, enum change change, const struct entry *entry,
                               struct error *error)
{
    return change != CHANGE_ADD || place_from_image(context, entry, error);
}

static bool is_archive(int fd)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    struct archive_entry *first = NULL;
    int result = archive_read_open_fd(archive, fd, 64 * KIB);
    if (result == ARCHIVE_OK)
        result = archive_read_next_header(archive, &first);
    archive_read_free(archive);
    lseek(fd, 0, SEEK_SET);
    return result == ARCHIVE_OK || result == ARCHIVE_WARN;
}

static bool unpack_archive(struct placing placing, int fd, struct error *error)
{
    auto_close int layer = -1;
    auto_retimer struct retimer retimer = {.first = placing.draft->recorder.time};
    placing.source = "";
    placing.retimer = &retimer;
    return store_temporary_file(placing.draft->stage->workshop->store, &layer, error) &&
           layer_import(fd, layer, NULL, error) &&
           layer_read(layer, note_time_in_archive, &retimer, error) &&
           draft_make_folder(placing.draft, placing.copy->step->path, placing.owner, error) &&
           layer_read(layer, place_from_archive, &placing, error);
}

static bool place_file(struct placing *placing, const struct context_file *file,
                       struct error *error)
{
    const struct copy *copy = placing->copy;
    struct entry entry = draft_entry(placing->draft, NULL, mode_of(file->mode), (struct owner){0});
    entry.target = file->target;
    auto_close int fd = -1;
    if (S_ISREG(entry.mode)) {
        if (!context_open(copy->context, file->path, &fd, error))
            return false;
        entry.size = file->stamp.size;
        entry.data = (struct file_data){.place = DATA_IN_FILE, .fd = fd};
    }
    const char *below = file->path + file->below;
    bool placed = false;
    if (*below)
        placed = place_below(placing, below, entry, error);
    else if (fd >= 0 && copy->step->unpack && is_archive(fd))
        placed = unpack_archive(*placing, fd, error) || fail_context(error, "%s", file->path);
    else
        placed = place_source(placing, path_name(file->path), &entry, error);

    /* Otherwise the cache would hold other bytes than its key says. */
    if (fd >= 0 && !file_has_stamp(fd, &file->stamp))
        return fail(error, "%s changed while it was being copied", file->path);
    return placed;
}

static void list_in_tree(void *tree, const char *path, struct list *names)
{
    tree_list(tree, path, names);
}

static bool find_in_tree(const struct step *step, struct tree *tree, struct list *found,
                         struct error *error)
{
    for (size_t i = 0; i < step->sources.count; i++) {
        auto_list struct list paths = {0};
        wildcards_expand(step->sources.items[i], list_in_tree, tree, &paths);
        size_t count = found->count;
        for (size_t j = 0; j < paths.count; j++) {
            struct entry entry;
            if (tree_find(tree, paths.items[j], false, &entry))
                list_add(found, paths.items[j]);
        }
        if (found->count == count)
            return fail(error, "the %s that it copies from has no /%s",
                        step->archive ? "archive" : "stage", step->sources.items[i]);
    }
    return true;
}

/* A link that a source names is followed in a stage, and not in an archive. */
static char *find_source(const struct step *step, struct tree *tree, const char *path,
                         struct entry *entry)
{
    if (step->archive || !tree_find(tree, path, true, entry))
        tree_find(tree, path, false, entry);
    return text_copy(entry->path);
}

static bool place_from_tree(struct placing placing, struct tree *tree, struct error *error)
{
    const struct step *step = placing.copy->step;
    auto_list struct list paths = {0};
    if (!find_in_tree(step, tree, &paths, error))
        return false;
    auto_retimer struct retimer retimer = {.first = placing.draft->recorder.time};
    struct entry entry;
    for (size_t i = 0; i < paths.count; i++) {
        auto_free char *source = find_source(step, tree, paths.items[i], &entry);
        if (!tree_walk(tree, source, retimer_note, &retimer, error))
            return false;
    }
    placing.retimer = &retimer;
    placing.into_folder |= paths.count > 1;
    for (size_t i = 0; i < paths.count; i++) {
        auto_free char *source = find_source(step, tree, paths.items[i], &entry);
        placing.source = source;
        if (!retimer_apply(&retimer, &entry, error) ||
            !place_source(&placing, path_name(paths.items[i]), &entry, error) ||
            (S_ISDIR(entry.mode) && !tree_walk(tree, source, place_from_image, &placing, error)))
            return false;
    }
    return true;
}

/* The archive is never unpacked on the host, so its names and links can lead nowhere there. */
static bool place_from_given_archive(struct placing *placing, struct error *error)
{
    auto_close int layer = -1;
    auto_tree struct tree *tree = tree_new();
    if (!store_temporary_file(placing->draft->stage->workshop->store, &layer, error) ||
        !layer_import(placing->copy->archive, layer, NULL, error) ||
        !tree_add_layer(tree, layer, error))
        return fail_context(error, "its archive");
    return place_from_tree(*placing, tree, error);
}

bool copy_apply(struct copy *copy, struct build_stage *stage, struct error *error)
{
    auto_draft struct draft draft = {0};
    struct placing placing = {.copy = copy, .draft = &draft};
    if (!owner_find(stage, copy->step->owner, &placing.owner, error) ||
        !draft_begin(&draft, stage, error))
        return false;
    struct entry existing;
    placing.into_folder =
        copy->step->into_folder || copy->files.source_count > 1 ||
        (tree_find(draft.below, copy->step->path, true, &existing) && S_ISDIR(existing.mode));

    struct tree *source = NULL;
    if ((copy->from && (!layers_tree(&copy->from->layers, &source, error) ||
                        !place_from_tree(placing, source, error))) ||
        (copy->step->archive && !place_from_given_archive(&placing, error)))
        return false;
    for (size_t i = 0; i < copy->files.count; i++) {
        if (!place_file(&placing, &copy->files.items[i], error))
            return false;
    }
    return draft_commit(&draft, error);
}

void copy_clear(struct copy *copy)
{
    close_fd(&copy->archive);
    context_files_clear(&copy->files);
}
