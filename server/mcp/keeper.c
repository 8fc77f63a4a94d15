#include "server/mcp/keeper.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "common/process/subprocess.h"

static void keep(const struct session *session, int tether)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    prctl(PR_SET_NAME, "hardtack-keeper");
    /* Nothing is ever sent either way, so a read waits for the end. */
    read_exactly(tether, &(char){0}, 1);

    auto_list struct list ids = {0};
    session_list(session, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        auto_record struct record record = RECORD_INIT;
        auto_error struct error ignored = {0};
        if (session_find(session, ids.items[i], &record, &ignored))
            lasting_kill(session->store, &record, &ignored);
    }
}

bool keeper_start(const struct session *session, int *tether, struct error *error)
{
    auto_close int other_end = -1;
    pid_t pid = socket_pair(tether, &other_end) ? fork() : -1;
    if (pid < 0)
        return fail_errno(error, "cannot start the session's keeper");
    if (pid > 0)
        return child_wait(pid) == 0 || fail(error, "cannot start the session's keeper");
    /* Clients end a server by its process group, or by its tree of children. This is in neither. */
    close_fd(tether);
    setsid();
    pid = fork();
    if (pid == 0)
        keep(session, other_end);
    _exit(pid < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

void keeper_finish(int *tether)
{
    if (*tether >= 0 && shutdown(*tether, SHUT_WR) == 0)
        read_exactly(*tether, &(char){0}, 1);
    close_fd(tether);
}
