#include <inttypes.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "machine/client/files.h"
#include "server/mcp/tools.h"

/* A file's operation takes moments. One that a guest never answers ends the call's process. */
#define FILE_PATIENCE_SECONDS 120
#define IMAGE_FILE_MAX (IMAGES_SIZE_MAX / 4 * 3)

static bool open_file(struct work *work, struct remote_file *file, struct error *error)
{
    const char *path = work_text(work, "path", "");
    *file = (struct remote_file){&work->sandbox, *path ? path : "."};
    if (!work_open(work, error))
        return false;
    alarm(FILE_PATIENCE_SECONDS);
    return true;
}

static bool wants_base64(const struct work *work)
{
    return text_equal(work_text(work, "encoding", NULL), "base64");
}

/* A guest may send more than it was asked for. */
static bool read_part(const struct remote_file *file, uint64_t offset, size_t size,
                      struct buffer *bytes, uint64_t *file_size, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    auto_file_entry struct file_entry entry = {0};
    if (!files_read_open(file, offset, size, &call, &entry, error))
        return false;
    *file_size = entry.size;
    for (size_t left = size; left > 0;) {
        struct reader piece;
        if (!files_read_next(&call, &piece, error))
            return false;
        if (piece.left == 0)
            break;
        buffer_add(bytes, piece.next, smaller(piece.left, left));
        left -= smaller(piece.left, left);
    }
    return true;
}

static bool add_image(struct work *work, const struct remote_file *file, uint64_t size,
                      struct error *error)
{
    auto_buffer struct buffer bytes = {0};
    if (size > IMAGE_FILE_MAX) {
        error_set(error, ERROR_FAILURE, "the image has %s, and at most %s can be shown",
                  show_size(size).text, show_size(IMAGE_FILE_MAX).text);
        return fail_hint(error, "make a smaller copy of it in the sandbox");
    }
    if (!files_read(file, IMAGE_FILE_MAX, &bytes, error))
        return false;
    result_add_image(&work->result, &bytes);
    return true;
}

bool tool_read_file(struct work *work, struct error *error)
{
    struct remote_file file;
    auto_buffer struct buffer bytes = {0};
    uint64_t offset = work_number(work, "offset", 0);
    uint64_t size = 0;
    size_t limit = work->session->output_limit;
    limit = wants_base64(work) ? limit / 4 * 3 : limit;
    /* One byte more shows whether there is more, even of a file in /proc, which has no size. */
    if (!open_file(work, &file, error) ||
        !read_part(&file, offset, limit + 1, &bytes, &size, error))
        return false;
    size_t shown = smaller(bytes.size, limit);
    if (shown == 0) {
        result_add_format(&work->result, "[nothing to read: the file has %" PRIu64 " bytes]", size);
    } else if (wants_base64(work)) {
        auto_free char *text = base64_encode(bytes.data, shown);
        result_add_text(&work->result, text, strlen(text));
    } else if (offset == 0 && image_type(&bytes)) {
        return add_image(work, &file, size, error);
    } else if (memchr(bytes.data, '\0', shown)) {
        error_set(error, ERROR_FAILURE, "%s is not text", file.path);
        return fail_hint(error, "the encoding base64 gives its bytes");
    } else {
        shown = shown < bytes.size ? text_whole_characters(bytes.data, shown) : shown;
        result_add_text(&work->result, bytes.data, shown);
        json_auto_t *if_valid = json_stringn(bytes.data, shown);
        if (!if_valid)
            result_add_format(
                &work->result,
                "[bytes that are not UTF-8 are shown as U+FFFD, and writing this text back would "
                "change them; the encoding base64 gives them as they are]");
    }
    if (shown < bytes.size)
        result_add_format(&work->result,
                          "[cut: the file has %" PRIu64 " bytes, and goes on at offset %" PRIu64
                          "]",
                          size, offset + shown);
    return true;
}

bool tool_write_file(struct work *work, struct error *error)
{
    struct remote_file file;
    struct reader content = work_data(work, "content");
    auto_buffer struct buffer decoded = {0};
    auto_file_entry struct file_entry entry = {0};
    if (wants_base64(work)) {
        if (memchr(content.next, '\0', content.left))
            return fail(error, "'content' is not base64");
        if (!base64_decode((const char *)content.next, &decoded, error))
            return fail_context(error, "'content'");
        content = reader_of(buffer_text(&decoded), decoded.size);
    }
    if (!open_file(work, &file, error))
        return false;
    file.flags = FILE_PARENTS;
    if (!files_write(&file, NULL, content.next, content.left, &entry, error))
        return false;
    result_add_format(&work->result, "Wrote %zu bytes to %s", content.left, entry.path);
    return true;
}

struct listing {
    const char *folder;
    struct list *lines;
    size_t room;
    bool is_cut;
};

static bool add_entry(void *context, const struct file_entry *entry, struct error *error)
{
    struct listing *listing = context;
    const char *name = text_after(entry->path, listing->folder);
    name = name ? name + strspn(name, "/") : entry->path;
    auto_free char *line =
        S_ISDIR(entry->mode)
            ? text_format("%s/%s", name,
                          entry->is_closed ? "\t[not listed: permission denied]" : "")
        : entry->target ? text_format("%s -> %s", name, entry->target)
                        : text_format("%s\t%" PRIu64, name, entry->size);
    listing->is_cut = strlen(line) >= listing->room;
    if (listing->is_cut)
        return fail(error, "the list is too long");
    listing->room -= strlen(line) + 1;
    list_add(listing->lines, line);
    return true;
}

bool tool_list_files(struct work *work, struct error *error)
{
    struct remote_file file;
    auto_file_entry struct file_entry folder = {0};
    auto_list struct list lines = {0};
    struct listing listing = {.lines = &lines, .room = work->session->output_limit};
    if (!open_file(work, &file, error) || !files_stat(&file, &folder, error))
        return false;
    listing.folder = file.path = folder.path;
    if (!files_list(&file, work_number(work, "depth", 1), add_entry, &listing, error) &&
        !listing.is_cut)
        return false;
    list_sort(&lines);
    auto_free char *text = list_join(&lines, "\n");
    result_add_format(&work->result, "%s", *text ? text : "[the folder is empty]");
    if (listing.is_cut)
        result_add_format(&work->result, "[cut after %zu entries; there are more]", lines.count);
    return true;
}
