/*
 * Writing one file in a sandbox. An older agent empties the file and then writes the bytes as they
 * come. So for it they are first gathered here, writers take turns, and a failure is undone.
 */
#include <fcntl.h>
#include <sys/file.h>

#include "common/base/text.h"
#include "common/files/io.h"
#include "machine/client/files.h"

/* In the sandbox's folder. */
#define TURN_LOCK "writing"
/* A larger file takes too long to fetch, and a guest could fill the host's disk with it. */
#define OLD_BYTES_MAX (256 * MIB)

void file_write_close(struct file_write *write)
{
    call_close(&write->call);
    close_fd(&write->gathered);
    buffer_clear(&write->metadata);
}

static bool make_unnamed(const struct remote_file *file, int *fd, struct error *error)
{
    *fd = openat(*file->sandbox->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return *fd >= 0 || fail_errno(error, "cannot hold %s on the host", file->path);
}

static bool hold(const struct remote_file *file, int fd, const void *data, size_t size,
                 struct error *error)
{
    return write_all(fd, data, size) || fail_errno(error, "cannot hold %s on the host", file->path);
}

bool files_write_open(const struct remote_file *file, const struct file_metadata *metadata,
                      struct file_write *write, struct error *error)
{
    struct buffer *more = &write->metadata;
    write->file = *file;
    if (metadata && metadata->sets_mode)
        fields_add_number(more, FIELD_MODE, metadata->mode);
    if (metadata && metadata->modified)
        fields_add_time(more, *metadata->modified);
    if (metadata) {
        fields_add_list(more, FIELD_ATTRIBUTE, metadata->attributes);
        fields_add_text(more, FIELD_NAME, metadata->dropped_prefix);
    }
    struct frame frame;
    if (!files_call(file, OPERATION_WRITE_WHOLE, more, &write->call, error) ||
        !call_receive(&write->call, &frame, error))
        return false;
    if (fields_hold_no_error(frame.payload, error))
        return true;
    if (!text_starts_with(error->message, "this bundle's agent is too old"))
        return false;
    error_clear(error);
    call_close(&write->call);
    /* A sandbox with no folder does not outlast a failure. */
    return file->sandbox->folder && *file->sandbox->folder >= 0
               ? make_unnamed(file, &write->gathered, error)
               : files_call(file, OPERATION_WRITE_FILE, more, &write->call, error);
}

bool files_write_next(struct file_write *write, const void *data, size_t size, struct error *error)
{
    return write->gathered >= 0 ? hold(&write->file, write->gathered, data, size, error)
                                : files_send(&write->call, data, size, error);
}

static bool write_in_place(const struct remote_file *file, const struct buffer *metadata, int from,
                           struct file_entry *entry, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    char piece[FRAME_DATA_MAX];
    if (!files_call(file, OPERATION_WRITE_FILE, metadata, &call, error))
        return false;
    ssize_t count = 0;
    for (off_t done = 0; (count = pread(from, piece, sizeof piece, done)) > 0; done += count) {
        if (!files_send(&call, piece, (size_t)count, error))
            return false;
    }
    return (count == 0 || fail_errno(error, "cannot hold %s on the host", file->path)) &&
           files_send_end(&call, entry, error);
}

static bool fetch(const struct remote_file *file, int to, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    auto_file_entry struct file_entry entry = {0};
    if (!files_read_open(file, 0, UINT64_MAX, &call, &entry, error))
        return false;
    if (entry.size > OLD_BYTES_MAX)
        return fail(error, "%s is too large to hold", file->path);
    for (uint64_t done = 0; done < entry.size;) {
        struct reader piece;
        if (!files_read_next(&call, &piece, error) ||
            !hold(file, to, piece.next, piece.left, error))
            return false;
        if (piece.left == 0)
            break;
        done += piece.left;
    }
    return true;
}

static bool finish_for_older_agent(const struct file_write *write, struct file_entry *entry,
                                   struct error *error)
{
    const struct remote_file *file = &write->file;
    auto_close int turn =
        openat(*file->sandbox->folder, TURN_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    auto_close int old = -1;
    auto_error struct error unread = {0};
    auto_error struct error ignored = {0};
    TEMP_FAILURE_RETRY(flock(turn, LOCK_EX));
    if (!make_unnamed(file, &old, error))
        return false;
    bool has_old = fetch(file, old, &unread);
    /* A link that leads nowhere cannot be read either. */
    bool is_new = !has_old && !files_stat(file, NULL, &unread) && unread.code == ENOENT;
    if (write_in_place(file, &write->metadata, write->gathered, entry, error))
        return true;
    if (has_old && error->code != EACCES && error->code != EEXIST) {
        struct remote_file again = *file;
        again.flags &= ~(uint64_t)FILE_APPEND;
        write_in_place(&again, NULL, old, NULL, &ignored);
    } else if (is_new) {
        files_remove(file, &ignored);
    }
    return false;
}

bool files_write_finish(struct file_write *write, struct file_entry *entry, struct error *error)
{
    return write->gathered >= 0 ? finish_for_older_agent(write, entry, error)
                                : files_send_end(&write->call, entry, error);
}

bool files_write(const struct remote_file *file, const struct file_metadata *metadata,
                 const void *data, size_t size, struct file_entry *entry, struct error *error)
{
    auto_file_write struct file_write write = FILE_WRITE_INIT;
    return files_write_open(file, metadata, &write, error) &&
           files_write_next(&write, data, size, error) && files_write_finish(&write, entry, error);
}
