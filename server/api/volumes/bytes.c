/* The contents of a volume's files. */
#include <fcntl.h>
#include <microhttpd.h>
#include <stdio.h>

#include "common/files/fd.h"
#include "common/files/io.h"
#include "mounts/volume.h"
#include "server/api/volumes/handlers.h"
#include "server/api/volumes/place.h"

bool volume_file_read(struct request *request, struct error *error)
{
    auto_place struct place place = PLACE_INIT;
    struct stat status;
    if (!place_find(request, NULL, &place, error))
        return false;
    auto_close int found = open_in_root(place.volume, place.path, O_PATH);
    if (found < 0 || fstat(found, &status) < 0)
        return fail_at_place(&place, error);
    if (!S_ISREG(status.st_mode))
        return fail_as(error, ERROR_USAGE, "%s is not a regular file", place.path);
    int file = reopen(found, O_RDONLY);
    if (file < 0)
        return fail_at_place(&place, error);
    reply_with(request, 200, MHD_create_response_from_fd64((uint64_t)status.st_size, file));
    return reply_add_header(request, "Content-Type", "application/octet-stream");
}

/*
 * The file gets its name only once it is whole. Until then it has none, in the folder that it is
 * for, which may be on any file system. A fleet's network file system cannot do that, so there it
 * waits in a working folder.
 */
#define STAGED "upload"

struct upload {
    struct request *request;
    struct place place;
    struct wishes wishes;
    struct scratch scratch;
    int fd;
};

static bool write_part(void *context, const char *data, size_t size, struct error *error)
{
    const struct upload *upload = context;
    return write_all(upload->fd, data, size) || fail_at_place(&upload->place, error);
}

static bool give_name(const struct upload *upload)
{
    const struct place *place = &upload->place;
    int staging = upload->scratch.lease;
    if (staging < 0)
        return fd_link(upload->fd, place->folder, place->name) ||
               (errno == EEXIST && upload->wishes.force &&
                fd_link_over(upload->fd, place->folder, place->name));
    return (upload->wishes.force ? renameat(staging, STAGED, place->folder, place->name)
                                 : linkat(staging, STAGED, place->folder, place->name, 0)) == 0;
}

static bool finish(void *context, struct error *error)
{
    const struct upload *upload = context;
    const struct wishes *wishes = &upload->wishes;
    const struct place *place = &upload->place;
    owner_change(upload->fd, NULL, (struct owner){(uint32_t)wishes->user, (uint32_t)wishes->group});
    return ((fchmod(upload->fd, wishes->mode & MODE_BITS) == 0 && fsync(upload->fd) == 0 &&
             give_name(upload) && fsync(place->folder) == 0) ||
            fail_at_place(place, error)) &&
           place_reply(upload->request, 201, place, error);
}

static void close_upload(void *context)
{
    struct upload *upload = context;
    place_clear(&upload->place);
    close_fd(&upload->fd);
    scratch_remove(&upload->scratch);
    free(upload);
}

bool volume_file_write(struct request *request, struct error *error)
{
    struct upload *upload = allocate(sizeof *upload);
    struct place *place = &upload->place;
    struct stat old;
    *upload = (struct upload){request, PLACE_INIT, WISHES_INIT, {.lease = -1}, -1};
    request->sink = (struct body_sink){upload, write_part, finish, close_upload};
    if (!wishes_from_query(request, &upload->wishes, error) ||
        !place_find(request, &upload->wishes, place, error))
        return false;
    bool exists = fstatat(place->folder, place->name, &old, AT_SYMLINK_NOFOLLOW) == 0;
    if (upload->wishes.mode == NO_ID)
        upload->wishes.mode = exists && S_ISREG(old.st_mode) ? old.st_mode : 0644;
    errno = exists && S_ISDIR(old.st_mode) ? EISDIR : EEXIST;
    if (exists && (S_ISDIR(old.st_mode) || !upload->wishes.force))
        return fail_at_place(place, error);
    if (!request->server->fleet)
        upload->fd = openat(place->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    else if (volumes_scratch(request->server->store, &upload->scratch, error))
        upload->fd = openat(upload->scratch.lease, STAGED, O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
    else
        return false;
    return upload->fd >= 0 || fail_at_place(place, error);
}
