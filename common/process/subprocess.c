#include "common/process/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"

#define MESSAGES_KEPT (16 * KIB)
#define SILENCE_MS 1000

char *program_find(const char *name)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? text_copy(name) : NULL;
    const char *path = getenv("PATH");
    auto_list struct list folders = {0};
    list_add_split(&folders, path ? path : "/usr/local/bin:/usr/bin:/bin", ":");
    list_add_each(&folders, "/usr/sbin", "/sbin", NULL);
    for (size_t i = 0; i < folders.count; i++) {
        auto_free char *candidate = text_format("%s/%s", folders.items[i], name);
        struct stat status;
        if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode) &&
            access(candidate, X_OK) == 0)
            return take_pointer(candidate);
    }
    return NULL;
}

int child_wait(pid_t pid)
{
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return 128 + SIGKILL;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void child_kill(pid_t *pid)
{
    if (*pid > 0) {
        kill(*pid, SIGKILL);
        child_wait(*pid);
    }
    *pid = 0;
}

static bool start(const struct subprocess *request, const int streams[3], pid_t *pid,
                  struct error *error)
{
    auto_free char *program = program_find(request->argv->items[0]);
    if (!program)
        return fail_as(error, ERROR_NOT_FOUND, "%s is not installed", request->argv->items[0]);
    auto_list struct list env = {0};
    for (char **pair = environ; *pair; pair++)
        list_add(&env, *pair);
    if (request->env)
        pairs_merge(&env, request->env);

    pid_t parent = getpid();
    *pid = fork();
    if (*pid != 0)
        return *pid > 0 || fail_errno(error, "cannot start %s", program);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    for (int fd = 0; fd < 3; fd++)
        dup2(streams[fd], fd);
    if (getppid() == parent && (!request->folder || chdir(request->folder) == 0))
        execve(program, request->argv->items, env.items);
    perror(program);
    _exit(127);
}

static void collect_messages(const struct subprocess *request, pid_t pid, int fd,
                             struct buffer *messages)
{
    char piece[4096];
    for (;;) {
        ssize_t count = 0;
        bool is_silent = request->listen && poll(&(struct pollfd){fd, POLLIN}, 1, SILENCE_MS) <= 0;
        if (!is_silent && (count = TEMP_FAILURE_RETRY(read(fd, piece, sizeof piece))) <= 0)
            return;
        buffer_add_tail(messages, piece, (size_t)count, MESSAGES_KEPT);
        if (request->task)
            task_output(request->task, piece, (size_t)count);
        if (request->listen && !request->listen(request->context, piece, (size_t)count)) {
            kill(pid, SIGKILL);
            return;
        }
    }
}

bool subprocess_run(const struct subprocess *request, struct error *error)
{
    /* Input and output are files, so that one pipe is all there is to wait on. */
    const char *name = request->argv->items[0];
    auto_close int input = memfd_create("input", MFD_CLOEXEC);
    auto_close int output = memfd_create("output", MFD_CLOEXEC);
    int ends[2];
    if (input < 0 || output < 0 ||
        (request->input && !write_all_at(input, request->input->data, request->input->size, 0)) ||
        pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot start %s", name);
    auto_close int reading = ends[0];
    auto_close int writing = ends[1];

    pid_t pid = 0;
    if (!start(request, (int[]){input, request->output ? output : writing, writing}, &pid, error))
        return false;
    close_fd(&writing);
    auto_buffer struct buffer messages = {0};
    collect_messages(request, pid, reading, &messages);
    int status = child_wait(pid);

    if (request->output &&
        (lseek(output, 0, SEEK_SET) < 0 || !read_to_end(output, GIB, request->output)))
        return fail_errno(error, "cannot read the output of %s", name);
    if (status == 0)
        return true;
    error_set(error, ERROR_FAILURE, "%s ended with status %d", name, status);
    if (!request->listen)
        error_add_detail(error, "its last output",
                         buffer_last_lines(&messages, MESSAGE_LINES_SHOWN));
    return false;
}
