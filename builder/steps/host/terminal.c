#include "builder/steps/host/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/files/io.h"

static bool open_pseudo_terminal(struct terminal *terminal, uid_t user, int ends[2])
{
    ends[0] = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY);
    if (ends[0] < 0 || unlockpt(ends[0]) < 0)
        return false;
    ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY);
    if (ends[1] < 0 || fchown(ends[1], user, (gid_t)-1) < 0)
        return false;
    struct winsize size;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(ends[0], TIOCSWINSZ, &size);
    struct termios raw = terminal->saved;
    cfmakeraw(&raw);
    terminal->is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
    return true;
}

bool terminal_open(struct terminal *terminal, uid_t user)
{
    *terminal = (struct terminal){.input_open = true};
    int ends[2];
    if (tcgetattr(STDIN_FILENO, &terminal->saved) == 0
            ? !open_pseudo_terminal(terminal, user, ends)
            : socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return false;
    terminal->near_end = ends[0];
    for (int fd = 0; fd < 3; fd++)
        terminal->streams[fd] = ends[1];
    return set_nonblocking(terminal->near_end);
}

static bool pass_on(int from, int to)
{
    char bytes[1024];
    ssize_t count = read(from, bytes, sizeof bytes);
    return count > 0 && write_all(to, bytes, (size_t)count);
}

void terminal_relay_until(struct terminal *terminal, int fd)
{
    for (;;) {
        struct pollfd watched[] = {
            {fd, POLLIN},
            {terminal->near_end, POLLIN},
            {terminal->input_open ? STDIN_FILENO : -1, POLLIN},
        };
        if (poll(watched, 3, -1) < 0 || watched[0].revents)
            return;
        if (watched[1].revents) {
            pass_on(terminal->near_end, STDERR_FILENO);
        } else if (!pass_on(STDIN_FILENO, terminal->near_end)) {
            terminal->input_open = false;
            shutdown(terminal->near_end, SHUT_WR);
        }
    }
}

void terminal_close(struct terminal *terminal)
{
    while (pass_on(terminal->near_end, STDERR_FILENO)) {
    }
    if (terminal->is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->saved);
    close_fd(&terminal->near_end);
    close(terminal->streams[0]);
}
