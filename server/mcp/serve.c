/*
 * The session's loop. It alone writes to the client, and has one thread. Each call is a child of it
 * that writes one reply to a socket, and is cancelled by the end of that socket's other direction.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/base/clock.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "common/files/loop.h"
#include "common/process/self.h"
#include "common/process/subprocess.h"
#include "server/mcp/keeper.h"
#include "server/mcp/protocol.h"

/* Several times what a model asks for in one turn. */
#define CALLS_MAX 64
/* Clients that give up on a silent call mostly wait a minute. */
#define PROGRESS_INTERVAL_MS 10000
#define READ_SIZE (64 * KIB)

struct worker {
    pid_t pid;
    int socket;
    struct message message;
    struct buffer reply;
    bool cancelled;
    uint64_t began_ms;
};

struct loop {
    const struct session *session;
    int output; /* -1 once the client has gone */
    bool input_ended;
    struct lines lines;
    struct worker workers[CALLS_MAX];
    size_t count;
    uint64_t progress_due_ms;
};

/* Takes over the message. */
static bool write_line(int fd, json_t *message)
{
    auto_buffer struct buffer line = {0};
    auto_free char *text = json_canonical(message);
    json_decref(message);
    buffer_add_format(&line, "%s\n", text);
    return write_all(fd, line.data, line.size);
}

static void send_message(struct loop *loop, json_t *message)
{
    if (!write_line(loop->output, message))
        close_fd(&loop->output);
}

static void send_failure(struct loop *loop, const struct message *message,
                         const struct error *error)
{
    send_message(loop, message_answer(message, result_of_failure(error)));
}

static bool do_work(const struct session *session, const struct message *message, int socket)
{
    struct work work = {session, message->arguments, socket, .record = RECORD_INIT};
    auto_error struct error error = {0};
    if (!message->tool->call(&work, &error))
        result_add_failure(&work.result, &error);
    /* A model whose sandbox has expired must learn why its files are gone. */
    if (work.started_sandbox)
        result_add_format(&work.result,
                          "[started %s, a fresh default sandbox, from the template %s]",
                          work.record.id, work.record.reference);
    if (work.had_crashed)
        result_add_format(&work.result,
                          "[the sandbox had crashed, and was booted again: its processes and "
                          "variables are gone, and so is what it had not synced to its disk]");
    record_clear(&work.record);
    return write_line(socket, message_answer(message, result_take(&work.result)));
}

static bool start_worker(struct loop *loop, struct message *message, struct error *error)
{
    auto_close int ours = -1;
    auto_close int theirs = -1;
    if (loop->count == CALLS_MAX)
        return fail(error, "%d calls are under way already; wait for one to end", CALLS_MAX);
    pid_t parent = getpid();
    pid_t pid = socket_pair(&ours, &theirs) ? fork() : -1;
    if (pid < 0)
        return fail_errno(error, "cannot start a process for the call");
    if (pid == 0) {
        close_fd(&loop->output);
        bool replied = self_die_with(parent) && do_work(loop->session, message, theirs);
        _exit(replied ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    loop->workers[loop->count++] =
        (struct worker){pid, take_fd(&ours), *message, .began_ms = monotonic_ms()};
    *message = (struct message){0};
    return true;
}

static void obey_line(struct loop *loop)
{
    auto_message struct message message = {0};
    auto_error struct error error = {0};
    message_read(&loop->lines, &message);
    if (message.reply)
        send_message(loop, json_incref(message.reply));
    if (message.tool && !start_worker(loop, &message, &error))
        send_failure(loop, &message, &error);
    for (struct worker *worker = loop->workers; worker < loop->workers + loop->count; worker++) {
        if (json_equal(worker->message.id, message.cancelled)) {
            worker->cancelled = true;
            shutdown(worker->socket, SHUT_WR);
        }
    }
}

static void read_client(struct loop *loop)
{
    char bytes[READ_SIZE];
    ssize_t count = read(STDIN_FILENO, bytes, sizeof bytes);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    loop->input_ended = count <= 0;
    struct reader input = count > 0 ? reader_of(bytes, (size_t)count) : reader_of("\n", 1);
    while (lines_next(&loop->lines, &input))
        obey_line(loop);
}

static void remove_worker(struct loop *loop, struct worker *worker)
{
    child_kill(&worker->pid);
    close_fd(&worker->socket);
    message_clear(&worker->message);
    buffer_clear(&worker->reply);
    *worker = loop->workers[--loop->count];
}

static void read_worker(struct loop *loop, struct worker *worker)
{
    ssize_t count = TEMP_FAILURE_RETRY(
        read(worker->socket, buffer_reserve(&worker->reply, READ_SIZE), READ_SIZE));
    if (count > 0) {
        buffer_commit(&worker->reply, (size_t)count);
        return;
    }
    int status = child_wait(worker->pid);
    auto_error struct error error = {0};
    worker->pid = 0;
    if (status == 128 + SIGALRM)
        error_set(&error, ERROR_FAILURE, "the sandbox does not answer");
    else if (status != 0)
        error_set(&error, ERROR_FAILURE, "the call's process ended with status %d", status);
    if (!worker->cancelled && error.message)
        send_failure(loop, &worker->message, &error);
    else if (!worker->cancelled && !write_all(loop->output, worker->reply.data, worker->reply.size))
        close_fd(&loop->output);
    remove_worker(loop, worker);
}

/* All that is known of a call's progress is how many seconds it has taken. */
static void report_progress(struct loop *loop)
{
    uint64_t now = monotonic_ms();
    loop->progress_due_ms = now + PROGRESS_INTERVAL_MS;
    for (struct worker *worker = loop->workers; worker < loop->workers + loop->count; worker++) {
        json_int_t seconds = (json_int_t)((now - worker->began_ms) / 1000);
        if (worker->message.progress_token && !worker->cancelled && seconds > 0)
            send_message(loop, json_pack("{ss ss s{sO sI}}", "jsonrpc", "2.0", "method",
                                         "notifications/progress", "params", "progressToken",
                                         worker->message.progress_token, "progress", seconds));
    }
}

static void advance(struct loop *loop)
{
    for (size_t i = 0; i < loop->count; i++)
        loop_watch(loop->workers[i].socket, POLLIN);
    loop_watch(STDIN_FILENO, loop->input_ended ? 0 : POLLIN);
    loop_watch(loop->output, POLLHUP);
    if (loop->count > 0 && loop_due(loop->progress_due_ms))
        loop_again();
    loop_wait();

    /* From the end, as the last one takes the place of one that is removed. */
    for (size_t i = loop->count; i-- > 0;) {
        if (loop_found(loop->workers[i].socket))
            read_worker(loop, &loop->workers[i]);
    }
    if (ms_until(loop->progress_due_ms) == 0)
        report_progress(loop);
    if (loop_found(STDIN_FILENO))
        read_client(loop);
    if (loop_found(loop->output))
        close_fd(&loop->output);
}

static void loop_clear(struct loop *loop)
{
    while (loop->count > 0)
        remove_worker(loop, loop->workers);
    close_fd(&loop->output);
    lines_clear(&loop->lines);
}

bool session_serve(struct session *session, struct error *error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGALRM, SIG_DFL);
    CLEANUP(keeper_finish) int tether = -1;
    if (!session->keeps_sandboxes && !keeper_start(session, &tether, error))
        return false;
    auto_close int lock = session->lock = memfd_create("session", MFD_CLOEXEC);
    CLEANUP(loop_clear)
    struct loop loop = {session, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                        .lines.limit = MESSAGE_SIZE_MAX, .progress_due_ms = monotonic_ms()};
    /* Whatever else is printed, here or by a child, can then not get among the messages. */
    if (lock < 0 || loop.output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return fail_errno(error, "cannot begin the session");
    while (loop.output >= 0 && !(loop.input_ended && loop.count == 0))
        advance(&loop);
    return true;
}
