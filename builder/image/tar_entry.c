#include "builder/image/tar_entry.h"

#include <archive_entry.h>
#include <string.h>

#include "builder/image/acl.h"
#include "builder/image/tar.h"
#include "common/base/text.h"

/* What a Linux device number can hold. */
#define DEVICE_MAJOR_MAX 0xfff
#define DEVICE_MINOR_MAX 0xfffff

/* Gives "/a/b", with no "." or "..". The parent of the root is the root. */
static bool clean_path(const char *path, char *clean, struct error *error)
{
    size_t used = 0;
    for (size_t length = 0; *path; path += length) {
        path += strspn(path, "/");
        length = strcspn(path, "/");
        if (length == 2 && memcmp(path, "..", 2) == 0) {
            while (used > 0 && clean[--used] != '/')
                continue;
        } else if (length > 1 || (length == 1 && *path != '.')) {
            if (used + 1 + length > ENTRY_PATH_MAX)
                return fail(error, "its path is longer than %d bytes", ENTRY_PATH_MAX);
            clean[used++] = '/';
            memcpy(clean + used, path, length);
            used += length;
        }
    }
    if (used == 0)
        clean[used++] = '/';
    clean[used] = '\0';
    return true;
}

static bool has_xattr(struct archive_entry *header, const char *wanted)
{
    struct xattr xattr = {0};
    archive_entry_xattr_reset(header);
    while (archive_entry_xattr_next(header, &xattr.name, &xattr.value, &xattr.size) == 0) {
        if (text_equal(xattr.name, wanted))
            return true;
    }
    return false;
}

static bool convert_whiteout(struct tar_entry *converted, struct error *error)
{
    char *name = strrchr(converted->path, '/') + 1;
    const char *removed = text_after(name, WHITEOUT_PREFIX);
    if (!removed) {
        converted->is_ignored = true;
    } else if (text_equal(name, OPAQUE_NAME)) {
        converted->change = CHANGE_EMPTY;
        name[name == converted->path + 1 ? 0 : -1] = '\0';
    } else if (!*removed || text_equal(removed, ".") || text_equal(removed, "..")) {
        return fail(error, "it is a whiteout that names no file");
    } else {
        converted->change = CHANGE_REMOVE;
        memmove(name, removed, strlen(removed) + 1);
    }
    return true;
}

/* Archives made on other systems hold xattrs, such as com.apple.*, that Linux has no place for. */
static bool is_linux_xattr(const char *name)
{
    static const char *const prefixes[] = {"user.", "security.", "trusted."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        const char *rest = text_after(name, prefixes[i]);
        if (rest && *rest)
            return true;
    }
    return text_equal(name, ACL_ACCESS_XATTR) || text_equal(name, ACL_DEFAULT_XATTR);
}

static bool convert_xattrs(struct archive_entry *header, struct tar_entry *converted,
                           struct error *error)
{
    size_t count = 0;
    struct xattr xattr = {0};
    archive_entry_xattr_reset(header);
    while (archive_entry_xattr_next(header, &xattr.name, &xattr.value, &xattr.size) == 0) {
        if (is_linux_xattr(xattr.name))
            *ARRAY_APPEND(converted->xattrs, count) = xattr;
    }

    static const char *const names[] = {ACL_ACCESS_XATTR, ACL_DEFAULT_XATTR};
    static const int types[] = {ARCHIVE_ENTRY_ACL_TYPE_ACCESS, ARCHIVE_ENTRY_ACL_TYPE_DEFAULT};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buffer *acl = &converted->acls[i];
        if (!has_xattr(header, names[i]) && !acl_from_archive(header, types[i], acl, error))
            return false;
        if (acl->size > 0)
            *ARRAY_APPEND(converted->xattrs, count) =
                (struct xattr){names[i], acl->data, acl->size};
    }
    if (count == 0)
        return true;

    /* bsdtar writes each xattr twice, in two spellings. */
    struct entry *entry = &converted->entry;
    struct xattr *xattrs = converted->xattrs;
    xattrs_sort(xattrs, count);
    for (size_t i = 0; i < count; i++) {
        if (text_equal(xattrs[i].name, ACL_ACCESS_XATTR))
            entry->mode = acl_apply_to_mode(&xattrs[i], entry->mode);
        if (i + 1 == count || !text_equal(xattrs[i].name, xattrs[i + 1].name))
            xattrs[entry->xattr_count++] = xattrs[i];
    }
    entry->xattrs = xattrs;
    return true;
}

static bool convert_size(struct archive_entry *header, struct tar_entry *converted,
                         struct error *error)
{
    struct entry *entry = &converted->entry;
    entry->size = (uint64_t)archive_entry_size(header);
    if (entry->size > ENTRY_SIZE_MAX)
        return fail(error, "it is larger than %d TiB", (int)(ENTRY_SIZE_MAX >> 40));

    la_int64_t start = 0;
    la_int64_t size = 0;
    /* For a map of one range that covers the file, libarchive frees what its cursor points at. */
    bool is_sparse = archive_entry_sparse_reset(header) > 0;
    while (is_sparse && archive_entry_sparse_next(header, &start, &size) == 0) {
        *ARRAY_APPEND(converted->ranges, entry->data.range_count) =
            (struct data_range){(uint64_t)start, (uint64_t)size};
    }
    entry->data.ranges = converted->ranges;

    /* The size may have been changed by a later header than the one that libarchive checked. */
    uint64_t end = 0;
    for (size_t i = 0; i < entry->data.range_count; i++) {
        const struct data_range *range = &converted->ranges[i];
        if (range->start < end || range->start + range->size > entry->size)
            return fail(error, "its map of holes is damaged");
        end = range->start + range->size;
    }
    return true;
}

static bool convert_kind(struct archive_entry *header, struct tar_entry *converted,
                         struct error *error)
{
    struct entry *entry = &converted->entry;
    switch (entry->mode & S_IFMT) {
    case S_IFREG:
        return convert_size(header, converted, error);
    case S_IFLNK:
        entry->mode = S_IFLNK | 0777;
        entry->target = archive_entry_symlink(header);
        if (!entry->target || !*entry->target || strlen(entry->target) > ENTRY_PATH_MAX)
            return fail(error, "a link's target must have 1 to %d bytes", ENTRY_PATH_MAX);
        return true;
    case S_IFCHR:
    case S_IFBLK:
        if (archive_entry_rdevmajor(header) > DEVICE_MAJOR_MAX ||
            archive_entry_rdevminor(header) > DEVICE_MINOR_MAX)
            return fail(error, "its device number is out of range");
        entry->device_major = (uint32_t)archive_entry_rdevmajor(header);
        entry->device_minor = (uint32_t)archive_entry_rdevminor(header);
        return true;
    case S_IFDIR:
    case S_IFIFO:
        return true;
    default:
        return fail(error, "it is of an unknown type");
    }
}

bool tar_entry_convert(struct archive_entry *header, struct tar_entry *converted,
                       struct error *error)
{
    tar_entry_clear(converted);
    struct entry *entry = &converted->entry;
    const char *path = archive_entry_pathname(header);
    if (!clean_path(path ? path : "", converted->path, error))
        return false;
    entry->path = converted->path;
    if (strstr(entry->path, "/" WHITEOUT_PREFIX) && !has_xattr(header, LITERAL_XATTR))
        return convert_whiteout(converted, error);

    const char *hard_link = archive_entry_hardlink(header);
    if (hard_link) {
        entry->hard_link = converted->hard_link;
        return clean_path(hard_link, converted->hard_link, error);
    }

    uint64_t uid = (uint64_t)archive_entry_uid(header);
    uint64_t gid = (uint64_t)archive_entry_gid(header);
    if (uid >= UINT32_MAX || gid >= UINT32_MAX)
        return fail(error, "its owner or group is out of range");
    entry->uid = (uint32_t)uid;
    entry->gid = (uint32_t)gid;
    entry->mode = archive_entry_mode(header) & (S_IFMT | 07777);
    entry->mtime = archive_entry_mtime(header);
    entry->mtime_ns = (uint32_t)archive_entry_mtime_nsec(header);
    return convert_kind(header, converted, error) && convert_xattrs(header, converted, error);
}

void tar_entry_clear(struct tar_entry *converted)
{
    free(take_pointer(converted->xattrs));
    free(take_pointer(converted->ranges));
    for (size_t i = 0; i < COUNT_OF(converted->acls); i++)
        buffer_clear(&converted->acls[i]);
    converted->change = CHANGE_ADD;
    converted->is_ignored = false;
    converted->entry = (struct entry){0};
}
