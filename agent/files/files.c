#include "agent/files/files.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

#include "agent/commands/process.h"
#include "agent/operations.h"
#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/loop.h"

/* How long one job may keep the agent from its other work. */
#define TURN_MS 10
/* Reading the clock can be a slow system call under emulation. */
#define STEPS_PER_LOOK 8
#define ACCOUNTS_SIZE_MAX (16 * MIB)

#define FIRST_STEP(operation) [(operation)-OPERATION_FIRST_FILE]

static file_step *const first_steps[] = {
    FIRST_STEP(OPERATION_READ_FILE) = file_read_begin,
    FIRST_STEP(OPERATION_WRITE_FILE) = file_write_begin,
    FIRST_STEP(OPERATION_STAT) = file_stat,
    FIRST_STEP(OPERATION_LIST) = file_list_begin,
    FIRST_STEP(OPERATION_MAKE_FOLDER) = file_make_folder,
    FIRST_STEP(OPERATION_SYMLINK) = file_symlink,
    FIRST_STEP(OPERATION_HARD_LINK) = file_hard_link,
    FIRST_STEP(OPERATION_MOVE) = file_move,
    FIRST_STEP(OPERATION_REMOVE) = file_remove_begin,
    FIRST_STEP(OPERATION_WATCH) = file_watch_begin,
    FIRST_STEP(OPERATION_READ_TREE) = tree_read_begin,
    FIRST_STEP(OPERATION_WRITE_TREE) = tree_write_begin,
    FIRST_STEP(OPERATION_WRITE_WHOLE) = file_write_whole_begin,
};

static struct file_job *jobs;
/* Set while the disk is held. */
static void (*thaw_disk)(struct stream *stream);

static bool is_plain_root(const struct account *account)
{
    return account->uid == 0 && account->gid == 0;
}

static bool raise_file_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    if (syscall(SYS_capget, &header, sets) < 0)
        return false;
    sets[0].effective |=
        CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_CHOWN);
    return syscall(SYS_capset, &header, sets) == 0;
}

/*
 * The effective id, and not setfsuid(): that keeps some capabilities, and /proc/sys ignores it. The
 * C library's calls would change the other threads too, and wait for each.
 */
static bool become(const struct file_job *job)
{
    const struct account *account = &job->account;
    return is_plain_root(account) ||
           (syscall(SYS_setgroups, account->group_count, account->groups) == 0 &&
            syscall(SYS_setresgid, -1, account->gid, -1) == 0 &&
            syscall(SYS_setresuid, -1, account->uid, -1) == 0 &&
            (!(job->flags & FILE_UNRESTRICTED) || raise_file_capabilities()));
}

static void come_back(const struct account *account)
{
    if (!is_plain_root(account) &&
        (syscall(SYS_setresuid, -1, 0, -1) < 0 || syscall(SYS_setresgid, -1, 0, -1) < 0 ||
         syscall(SYS_setgroups, 0, NULL) < 0))
        abort();
}

bool job_act_as_root(const struct file_job *job)
{
    come_back(&job->account);
    return true;
}

bool job_act_as_user(const struct file_job *job, bool result)
{
    int cause = errno;
    if (!become(job))
        abort();
    errno = cause;
    return result;
}

void job_drop_version(struct file_job *job)
{
    /* One that was renamed has nothing left to remove. */
    bool remains = job->staged.fd >= 0;
    if (remains)
        come_back(&job->account);
    staged_clear(&job->staged);
    if (remains)
        job_act_as_user(job, true);
}

void jobs_note_overwritten(const struct stat *file)
{
    for (struct file_job *job = jobs; job; job = job->next) {
        struct stat status;
        job->was_overwritten |=
            fstat(job->sender ? tree_sender_file(job->sender) : job->fd, &status) == 0 &&
            status.st_dev == file->st_dev && status.st_ino == file->st_ino;
    }
}

static void job_free(struct file_job *job)
{
    struct file_job **link = &jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    staged_clear(&job->staged);
    move_end(job);
    close_fd(&job->fd);
    walk_clear(&job->walk);
    queue_clear(&job->tree);
    tree_sender_free(job->sender);
    /* This tidies what a copy has left half done, which takes no more rights than the copy. */
    if (job->receiver) {
        become(job);
        tree_receiver_free(job->receiver);
        come_back(&job->account);
    }
    watch_free(job->watch);
    account_clear(&job->account);
    buffer_clear(&job->passwd);
    buffer_clear(&job->group);
    buffer_clear(&job->request);
    free(job->path);
    free(job->name);
    free(job);
}

static void release(struct stream *stream)
{
    struct file_job *job = stream->state;
    job->stream = NULL;
    /* Even closing a file can write, so while the disk is held that has to wait. */
    if (!thaw_disk)
        job_free(job);
}

static bool can_step(const struct file_job *job)
{
    const struct stream *stream = job->stream;
    if (stream->closed || stream->credit <= 0)
        return false;
    if (job->awaits == AWAITS_INPUT)
        return queue_size(&stream->input) > 0 || stream->input_ended;
    return job->awaits == AWAITS_NOTHING || loop_ready(job->fd, POLLIN);
}

static bool take_turn(struct file_job *job, struct error *error)
{
    if (job->was_overwritten) {
        errno = ESTALE;
        return fail_errno(error, "%s was written while it was read", job->path);
    }
    uint64_t end_ms = 0;
    for (unsigned steps = 1;; steps++) {
        if (!job->step(job, error))
            return false;
        if (steps % STEPS_PER_LOOK == 0) {
            uint64_t now_ms = monotonic_ms();
            end_ms = end_ms > 0 ? end_ms : now_ms + TURN_MS;
            if (now_ms >= end_ms) {
                loop_again();
                return true;
            }
        }
        if (!can_step(job))
            return true;
    }
}

static void advance(struct stream *stream)
{
    struct file_job *job = stream->state;
    if (thaw_disk || !can_step(job))
        return;
    auto_error struct error error = {0};
    bool stepped = become(job) ? take_turn(job, &error)
                               : fail_errno(&error, "cannot become user %u", job->account.uid);
    come_back(&job->account);
    if (!stepped)
        stream_fail(stream, &error);
}

/* Whatever the sandbox has put in its place, this neither waits nor takes much memory. */
static void read_accounts(const char *path, struct buffer *text)
{
    auto_close int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    size_t size = smaller((uint64_t)status.st_size, ACCOUNTS_SIZE_MAX);
    ssize_t count = read(fd, buffer_reserve(text, size), size);
    buffer_commit(text, count > 0 ? (size_t)count : 0);
}

bool job_path(const struct file_job *job, int field, char **path, struct error *error)
{
    const char *given = field_text(fields_of(&job->request), field);
    if (!given || !*given || strlen(given) >= PATH_MAX) {
        errno = given && *given ? ENAMETOOLONG : EINVAL;
        return fail_errno(error, "cannot use the path '%.80s'", given ? given : "");
    }
    const char *start = job->flags & FILE_FROM_HOME ? job->account.home : default_folder();
    if (path_after_home(given)) {
        start = job->account.home;
        given += 1 + strspn(given + 1, "/");
    }
    bool needs_slash = *given && !text_ends_with(start, "/");
    *path = *given == '/' ? text_copy(given)
                          : text_format("%s%s%s", start, needs_slash ? "/" : "", given);
    return true;
}

bool job_make_parents(const struct file_job *job, const char *path, struct error *error)
{
    if (!(job->flags & FILE_PARENTS))
        return true;
    /* A path that ends in a slash is itself the folder that something goes into. */
    auto_free char *parent = text_ends_with(path, "/") ? text_copy(path) : path_parent(path);
    return access(parent, F_OK) == 0 || folder_make(AT_FDCWD, parent, 0755, error);
}

bool operation_file(struct stream *stream, struct reader request, struct error *error)
{
    struct file_job *job = allocate(sizeof *job);
    *job = (struct file_job){
        .stream = stream,
        .flags = field_number(request, FIELD_FLAGS, 0),
        .step = first_steps[field_number(request, FIELD_OPERATION, 0) - OPERATION_FIRST_FILE],
        .fd = -1,
        .next = jobs};
    jobs = job;
    buffer_add(&job->request, request.next, request.left);
    stream->state = job;
    stream->advance = advance;
    stream->release = release;

    const char *user = field_text(request, FIELD_USER);
    read_accounts("/etc/passwd", &job->passwd);
    read_accounts("/etc/group", &job->group);
    if (!account_parse(user ? user : default_user(), buffer_text(&job->passwd),
                       buffer_text(&job->group), &job->account, error)) {
        error->kind = ERROR_NO_SUCH_USER;
        return false;
    }
    return job_path(job, FIELD_PATH, &job->path, error);
}

static void resume_jobs(struct stream *stream)
{
    thaw_disk(stream);
    thaw_disk = NULL;
    for (struct file_job *job = jobs, *next; job; job = next) {
        next = job->next;
        if (!job->stream)
            job_free(job);
    }
    loop_again();
}

bool operation_hold_files(struct stream *stream, struct reader request, struct error *error)
{
    if (!operation_hold_disk(stream, request, error))
        return false;
    thaw_disk = stream->release;
    stream->release = resume_jobs;
    return true;
}
