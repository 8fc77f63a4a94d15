/* The operations that carry contents: of one file, or of a tree. */
#include <string.h>
#include <sys/xattr.h>

#include "common/cleanup.h"
#include "common/file.h"
#include "common/text.h"
#include "runtime-min/guest/files.h"

static bool check_regular(const char *path, const struct stat *status, struct error *error)
{
    if (S_ISREG(status->st_mode))
        return true;
    bool is_folder = S_ISDIR(status->st_mode);
    error_set(error, ERROR_FAILURE, "%s is %s", path,
              is_folder ? "a folder" : "a device, a pipe or a socket");
    error->code = is_folder ? EISDIR : EINVAL;
    return false;
}

/* Opening a device or a pipe has effects of its own, so it looks first, and again afterwards. */
static bool open_regular(struct file_job *job, int flags, mode_t mode, struct stat *status,
                         struct error *error)
{
    if (stat(job->path, status) == 0 && !check_regular(job->path, status, error))
        return false;
    job->fd = open(job->path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode);
    if (job->fd < 0 || fstat(job->fd, status) < 0)
        return fail_errno(error, "cannot %s %s", flags == O_RDONLY ? "read" : "write", job->path);
    return check_regular(job->path, status, error);
}

static bool read_piece(struct file_job *job, struct error *error)
{
    static char piece[FRAME_DATA_MAX];
    ssize_t count = read(job->fd, piece, smaller(sizeof piece, job->left));
    if (count < 0 && errno != EAGAIN)
        return fail_errno(error, "cannot read %s", job->path);
    if (count > 0) {
        stream_send(job->stream, FRAME_DATA, piece, (size_t)count);
        job->left -= (uint64_t)count;
    }
    if (count <= 0 || job->left == 0)
        stream_finish(job->stream, NULL);
    return true;
}

bool file_read_begin(struct file_job *job, struct error *error)
{
    struct stat status;
    if (!open_regular(job, O_RDONLY, 0, &status, error))
        return false;
    uint64_t offset = field_number(fields_of(&job->request), FIELD_OFFSET, 0);
    if (offset > 0 && lseek(job->fd, (off_t)offset, SEEK_SET) < 0)
        return fail_errno(error, "cannot read %s", job->path);
    /* A log that grows is read as far as it went. The kernel's own files claim to be empty. */
    uint64_t size = status.st_size > 0 ? (uint64_t)status.st_size : UINT64_MAX;
    job->left = smaller(size - smaller(offset, size),
                        field_number(fields_of(&job->request), FIELD_SIZE, UINT64_MAX));
    auto_buffer struct buffer entry = {0};
    entry_add(job, job->path, &status, &entry);
    stream_send_event(job->stream, &entry);
    job->step = read_piece;
    return true;
}

static bool drop_attributes(const struct file_job *job, struct error *error)
{
    static char names[ATTRIBUTES_SIZE_MAX];
    const char *prefix = field_text(fields_of(&job->request), FIELD_NAME);
    ssize_t size = prefix ? flistxattr(job->fd, names, sizeof names) : 0;
    for (ssize_t i = 0; i < size; i += (ssize_t)strlen(names + i) + 1) {
        if (text_starts_with(names + i, prefix) && fremovexattr(job->fd, names + i) < 0)
            return fail_errno(error, "cannot take the attribute %s from %s", names + i, job->path);
    }
    return true;
}

static bool set_attributes(const struct file_job *job, struct error *error)
{
    auto_list struct list pairs = {0};
    field_list(fields_of(&job->request), FIELD_ATTRIBUTE, &pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        char *value = pairs.items[i];
        const char *name = strsep(&value, "=");
        errno = EINVAL;
        if (!value || !text_starts_with(name, "user.") ||
            fsetxattr(job->fd, name, value, strlen(value), 0) < 0)
            return fail_errno(error, "cannot give %s the attribute %s", job->path, name);
    }
    return true;
}

static void note_unfinished(struct file_job *job)
{
    if (job->flags & FILE_WHOLE)
        fstat(job->fd, &job->unfinished);
}

/* Not if another has written it since: a client may try again before its first try is cancelled. */
void file_remove_unfinished(const struct file_job *job)
{
    const struct stat *left = &job->unfinished;
    auto_free char *path = realpath(job->path, NULL);
    struct stat now;
    if (path && stat(path, &now) == 0 && now.st_dev == left->st_dev && now.st_ino == left->st_ino &&
        now.st_size == left->st_size && now.st_mtim.tv_sec == left->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == left->st_mtim.tv_nsec)
        unlink(path);
}

static bool write_piece(struct file_job *job, struct error *error)
{
    struct stream *stream = job->stream;
    if (queue_size(&stream->input) > 0) {
        size_t before = queue_size(&stream->input);
        /* Some of the kernel's files take nothing, and would be asked for ever. */
        errno = EIO;
        bool written =
            (stream_pass_input(stream, job->fd) && queue_size(&stream->input) < before) ||
            fail_errno(error, "cannot write %s", job->path);
        note_unfinished(job);
        return written;
    }
    job->unfinished = (struct stat){0};
    struct reader request = fields_of(&job->request);
    uint64_t mode = field_number(request, FIELD_MODE, UINT64_MAX);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, field_time(request)};
    if (!drop_attributes(job, error) || !set_attributes(job, error))
        return false;
    if ((mode != UINT64_MAX && fchmod(job->fd, mode & ALLPERMS) < 0) ||
        futimens(job->fd, times) < 0)
        return fail_errno(error, "cannot set the mode and time of %s", job->path);
    return job_finish_with_entry(job, job->path, true, error);
}

bool file_write_begin(struct file_job *job, struct error *error)
{
    int flags = O_WRONLY | O_CREAT | (job->flags & FILE_APPEND ? O_APPEND : O_TRUNC) |
                (job->flags & FILE_EXCLUSIVE ? O_EXCL : 0);
    mode_t mode =
        (field_number(fields_of(&job->request), FIELD_MODE, 0644) & ACCESSPERMS) | S_IWUSR;
    struct stat status;
    job->step = write_piece;
    job->awaits = AWAITS_INPUT;
    if (!job_make_parents(job, job->path, error) || !open_regular(job, flags, mode, &status, error))
        return false;
    note_unfinished(job);
    /* Some of the kernel's files can be written and not owned. */
    return !(job->flags & FILE_UNRESTRICTED) || status.st_uid == job->account.uid ||
           fchown(job->fd, job->account.uid, job->account.gid) == 0 || errno == EPERM ||
           fail_errno(error, "cannot change the owner of %s", job->path);
}

/* Small files share frames: under emulation, each frame costs far more than its bytes. */
static bool send_tree(struct file_job *job, struct error *error)
{
    size_t ready = queue_size(&job->tree);
    if (ready < FRAME_DATA_MAX && !tree_sender_is_done(job->sender))
        return tree_sender_step(job->sender, &job->tree, error);
    if (ready == 0) {
        stream_finish(job->stream, NULL);
        return true;
    }
    ready = smaller(ready, FRAME_DATA_MAX);
    stream_send(job->stream, FRAME_DATA, queue_front(&job->tree), ready);
    queue_drop(&job->tree, ready);
    return true;
}

bool tree_read_begin(struct file_job *job, struct error *error)
{
    job->step = send_tree;
    return tree_sender_open(job->path, job->flags & FILE_FOLLOW, &job->sender, error);
}

static void take_input(struct stream *stream, struct queue *to)
{
    size_t size = queue_size(&stream->input);
    queue_add(to, queue_front(&stream->input), size);
    queue_drop(&stream->input, size);
    stream->credit_owed += size;
    /* With nothing left to write, this only returns the credit. */
    stream_pass_input(stream, -1);
}

static bool receive_tree(struct file_job *job, struct error *error)
{
    struct stream *stream = job->stream;
    bool starved = false;
    if (!tree_receiver_step(job->receiver, &job->tree, &starved, error))
        return false;
    job->awaits = AWAITS_NOTHING;
    if (!starved)
        return true;
    if (queue_size(&stream->input) > 0) {
        take_input(stream, &job->tree);
        return true;
    }
    job->awaits = AWAITS_INPUT;
    if (!stream->input_ended)
        return true;
    auto_buffer struct buffer result = {0};
    fields_add_number(&result, FIELD_SIZE, tree_receiver_left_out(job->receiver));
    if (!tree_receiver_finish(job->receiver, error))
        return false;
    stream_finish(stream, &result);
    return true;
}

bool tree_write_begin(struct file_job *job, struct error *error)
{
    job->receiver = tree_receiver_new(
        &(struct tree_destination){.path = job->path,
                                   .name = field_text(fields_of(&job->request), FIELD_NAME),
                                   .trusted = true});
    job->step = receive_tree;
    job->awaits = AWAITS_INPUT;
    return job_make_parents(job, job->path, error);
}
