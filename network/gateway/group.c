#include "network/gateway/group.h"

#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/cleanup.h"
#include "common/files/fd.h"
#include "common/files/file.h"
#include "network/filter/packet.h"
#include "network/network.h"
#include "network/policy/address.h"

/* A socket queues only ten datagrams by default, so a sender waits this long before it drops one.
 */
#define SEND_PATIENCE_MS 50
#define READS_IN_A_ROW 64
/* Members that leave remove the folder, even as one joins. */
#define JOIN_TRIES 100

static void remove_if_dead(int folder, const char *name)
{
    struct stat status;
    struct sockaddr_un address = socket_address_in(folder, name);
    auto_close int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(status.st_mode) &&
        probe >= 0 && connect(probe, &address, sizeof address) < 0 && errno == ECONNREFUSED)
        unlinkat(folder, name, 0);
}

/* Gives -1 with ENOENT if the folder is gone by the time that the lock is ours. */
static int lock_folder(const char *path)
{
    struct stat status;
    auto_close int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0 || fstat(folder, &status) < 0)
        return -1;
    errno = ENOENT;
    return status.st_nlink > 0 ? take_fd(&folder) : -1;
}

bool group_join(struct group *group, const char *folder, const char *name, struct error *error)
{
    for (int i = 0; i < JOIN_TRIES && group->folder < 0; i++) {
        if (!folder_make(AT_FDCWD, folder, 0700, error))
            return false;
        group->folder = lock_folder(folder);
    }
    if (group->folder < 0)
        return fail_errno(error, "cannot open the group's folder %s", folder);

    struct address_text member = address_show(peer_address(name));
    struct sockaddr_un address = socket_address_in(group->folder, member.text);
    remove_if_dead(group->folder, member.text);
    group->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool joined = (group->socket >= 0 && bind(group->socket, &address, sizeof address) == 0) ||
                  fail_errno(error, "cannot join the group in %s", folder);
    flock(group->folder, LOCK_UN);
    if (joined || error->code != EADDRINUSE)
        return joined;
    error_set(error, ERROR_FAILURE, "another sandbox of the group has the address of '%s'", name);
    return fail_hint(error, "choose another name");
}

void network_group_tidy(const char *group_folder)
{
    auto_close int folder = lock_folder(group_folder);
    auto_error struct error ignored = {0};
    auto_list struct list names = {0};
    if (folder < 0 || !folder_list(folder, ".", &names, &ignored))
        return;
    for (size_t i = 0; i < names.count; i++)
        remove_if_dead(folder, names.items[i]);
    rmdir(group_folder);
}

bool group_send(struct group *group, uint32_t address, const void *frame, size_t size)
{
    struct sockaddr_un member = {.sun_family = AF_UNIX};
    snprintf(member.sun_path, sizeof member.sun_path, "%s", address_show(address).text);
    for (int waited = 0; waited < SEND_PATIENCE_MS; waited++) {
        if (sendto(group->socket, size ? frame : "", size, 0, &member, sizeof member) >= 0)
            return true;
        if (errno != EAGAIN || size == 0)
            return errno == EAGAIN;
        /* The other side may be waiting for us in just the same way. */
        if (poll(&(struct pollfd){.fd = group->socket, .events = POLLIN}, 1, 1) > 0)
            group_receive(group);
    }
    return true;
}

void group_receive(struct group *group)
{
    unsigned char frame[FRAME_SIZE_MAX];
    for (int i = 0; i < READS_IN_A_ROW; i++) {
        ssize_t size = recv(group->socket, frame, sizeof frame, 0);
        if (size < 0)
            return;
        filter_from_peer(group->filter, frame, (size_t)size);
    }
}
