/*
 * inotify watches single folders. So a recursive watch walks each folder that appears, and reports
 * what it finds there as created: that may have come before the folder was watched.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>

#include "agent/files/files.h"
#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/fd.h"

static const struct {
    uint32_t mask;
    enum file_change change;
} changes[] = {
    {IN_CREATE | IN_MOVED_TO, WATCH_CREATED},
    {IN_MODIFY, WATCH_WRITTEN},
    {IN_DELETE, WATCH_REMOVED},
    {IN_MOVED_FROM, WATCH_MOVED_AWAY},
    {IN_ATTRIB, WATCH_METADATA},
};

#define WATCHED_EVENTS                                                                             \
    (IN_CREATE | IN_MOVE | IN_MODIFY | IN_DELETE | IN_ATTRIB | IN_MOVE_SELF | IN_EXCL_UNLINK |     \
     IN_ONLYDIR)

struct folder {
    int number; /* the kernel's, which only go up */
    char *path;
};

struct watch {
    struct folder *folders; /* by number; the first is the top */
    size_t count;
    bool announced;
    uint32_t replacing; /* the cookie of the last rename by which the agent wrote over a file */
    struct queue events;
};

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    for (size_t i = 0; i < watch->count; i++)
        free(watch->folders[i].path);
    free(watch->folders);
    queue_clear(&watch->events);
    free(watch);
}

static int compare_folder(const void *number, const void *folder)
{
    return *(const int *)number - ((const struct folder *)folder)->number;
}

static struct folder *find_folder(const struct watch *watch, int number)
{
    return watch->count == 0 ? NULL
                             : bsearch(&number, watch->folders, watch->count,
                                       sizeof *watch->folders, compare_folder);
}

static bool add_folder(struct file_job *job, const char *path, struct error *error)
{
    struct watch *watch = job->watch;
    int number =
        inotify_add_watch(job->fd, path, WATCHED_EVENTS | (watch->count ? IN_DONT_FOLLOW : 0));
    if (number < 0 && errno == ENOSPC) {
        error_set(error, ERROR_FAILURE, "cannot watch %s: fs.inotify.max_user_watches is reached",
                  path);
        error->code = EMFILE;
        return false;
    }
    if (number < 0)
        return fail_errno(error, "cannot watch %s", path);
    if (!find_folder(watch, number))
        *ARRAY_APPEND(watch->folders, watch->count) = (struct folder){number, text_copy(path)};
    return true;
}

static void forget_folder(struct watch *watch, struct folder *folder)
{
    free(folder->path);
    size_t later = --watch->count - (size_t)(folder - watch->folders);
    memmove(folder, folder + 1, later * sizeof *folder);
}

/* Stops watching a folder and those below it. */
static void drop_folders(struct file_job *job, const char *path)
{
    struct watch *watch = job->watch;
    size_t kept = 0;
    for (size_t i = 0; i < watch->count; i++) {
        const char *rest = text_after(watch->folders[i].path, path);
        if (rest && (*rest == '\0' || *rest == '/')) {
            inotify_rm_watch(job->fd, watch->folders[i].number);
            free(watch->folders[i].path);
        } else {
            watch->folders[kept++] = watch->folders[i];
        }
    }
    watch->count = kept;
}

static void report(struct file_job *job, enum file_change change, const char *path)
{
    auto_buffer struct buffer event = {0};
    struct stat status;
    fields_add_number(&event, FIELD_CHANGE, change);
    if (path) {
        const char *name = path + strlen(job->path);
        fields_add_text(&event, FIELD_NAME, name + strspn(name, "/"));
        if (change != WATCH_REMOVED && change != WATCH_MOVED_AWAY && lstat(path, &status) == 0)
            entry_add(job, path, &status, &event);
    }
    stream_send_event(job->stream, &event);
}

/* Folders come and go while they are walked, and some are closed to this user. */
static bool is_harmless(const struct error *error)
{
    return error->code == ENOENT || error->code == ENOTDIR || error->code == EACCES;
}

static bool scan(struct file_job *job, struct error *error)
{
    struct walk_step step;
    if (!walk_next(&job->walk, &step, error))
        return false;
    if (step.leaving || is_temporary_name(step.name))
        return true;
    if (job->watch->announced)
        report(job, WATCH_CREATED, job->walk.path.data);
    return !step.may_be_folder ||
           (add_folder(job, job->walk.path.data, error) && walk_enter(&job->walk, &step, error)) ||
           is_harmless(error);
}

static bool handle(struct file_job *job, const struct inotify_event *event, const char *name,
                   struct error *error)
{
    struct folder *folder = find_folder(job->watch, event->wd);
    if (event->mask & IN_Q_OVERFLOW)
        report(job, WATCH_LOST, NULL);
    if (folder == job->watch->folders && (event->mask & (IN_IGNORED | IN_MOVE_SELF)))
        stream_finish(job->stream, NULL);
    else if (folder && (event->mask & IN_IGNORED))
        forget_folder(job->watch, folder);
    if (event->len > 0 && is_temporary_name(name)) {
        if ((event->mask & IN_MOVED_FROM) && text_ends_with(name, STAGED_REPLACES))
            job->watch->replacing = event->cookie;
        return true;
    }
    if (!folder || event->len == 0 ||
        ((event->mask & IN_MOVED_TO) && event->cookie == job->watch->replacing))
        return true;

    auto_free char *path =
        text_format("%s%s%s", folder->path, text_ends_with(folder->path, "/") ? "" : "/", name);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        if (event->mask & changes[i].mask)
            report(job, changes[i].change, path);
    }
    if (!(event->mask & IN_ISDIR) || !(job->flags & FILE_RECURSIVE))
        return true;
    if (event->mask & IN_MOVED_FROM)
        drop_folders(job, path);
    return !(event->mask & (IN_CREATE | IN_MOVED_TO)) ||
           (add_folder(job, path, error) && walk_begin(&job->walk, path, O_NOFOLLOW, error)) ||
           is_harmless(error);
}

static bool watch_next(struct file_job *job, struct error *error)
{
    struct watch *watch = job->watch;
    job->awaits = AWAITS_NOTHING;
    if (job->walk.depth > 0)
        return scan(job, error);
    if (!watch->announced)
        report(job, WATCH_BEGUN, NULL);
    watch->announced = true;

    if (queue_size(&watch->events) == 0 && !queue_read(&watch->events, job->fd))
        return fail_errno(error, "cannot watch %s", job->path);
    if (queue_size(&watch->events) == 0) {
        job->awaits = AWAITS_FD;
        return true;
    }
    struct inotify_event event;
    memcpy(&event, queue_front(&watch->events), sizeof event);
    bool handled = handle(job, &event, queue_front(&watch->events) + sizeof event, error);
    queue_drop(&watch->events, sizeof event + event.len);
    return handled;
}

bool file_watch_begin(struct file_job *job, struct error *error)
{
    job->watch = allocate(sizeof *job->watch);
    job->step = watch_next;
    job->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (job->fd < 0)
        return fail_errno(error, "cannot watch %s", job->path);
    /* Without this, a file that is written over is reported as created too. */
    job_act_as_root(job);
    inotify_add_watch(job->fd, fd_path(staging_folder()).text, IN_MOVED_FROM);
    job_act_as_user(job, true);
    return add_folder(job, job->path, error) &&
           (!(job->flags & FILE_RECURSIVE) || walk_begin(&job->walk, job->path, 0, error));
}
