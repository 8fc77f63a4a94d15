#include "runtime-min/tty.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/files/loop.h"

/* The last two are ignored: a closed pipe, and a read from the background, fail instead. */
static const int handled[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, SIGPIPE, SIGTTIN};

static struct sigaction usual[COUNT_OF(handled)];
static int caught[2] = {-1, -1};
static struct termios usual_modes;
static bool is_raw;

bool tty_size(unsigned *rows, unsigned *columns)
{
    struct winsize size = {0};
    for (int fd = 0; fd <= STDERR_FILENO && size.ws_col == 0; fd++)
        ioctl(fd, TIOCGWINSZ, &size);
    *rows = size.ws_row;
    *columns = size.ws_col;
    return size.ws_col > 0;
}

void tty_make_raw(void)
{
    if (is_raw || tcgetattr(STDIN_FILENO, &usual_modes) < 0)
        return;
    struct termios raw = usual_modes;
    cfmakeraw(&raw);
    is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

void tty_restore(void)
{
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &usual_modes);
    is_raw = false;
}

static void note_signal(int number)
{
    int saved = errno;
    if (write(caught[1], &(char){(char)number}, 1) < 0)
        errno = saved;
}

bool tty_catch_signals(struct error *error)
{
    if (pipe2(caught, O_NONBLOCK | O_CLOEXEC) < 0)
        return fail_errno(error, "cannot catch signals");
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaction(handled[i], NULL, &usual[i]);
        /* Under nohup a hangup stays ignored. Without SA_RESTART, a signal ends a blocked write. */
        bool ignored = handled[i] == SIGPIPE || handled[i] == SIGTTIN ||
                       (handled[i] == SIGHUP && usual[i].sa_handler == SIG_IGN);
        sigaction(handled[i], &(struct sigaction){.sa_handler = ignored ? SIG_IGN : note_signal},
                  NULL);
    }
    return true;
}

int tty_next_signal(void)
{
    char number = 0;
    loop_ready(caught[0], POLLIN);
    return read(caught[0], &number, 1) == 1 ? number : 0;
}

void tty_release_signals(void)
{
    for (size_t i = 0; caught[0] >= 0 && i < COUNT_OF(handled); i++)
        sigaction(handled[i], &usual[i], NULL);
    close_fd(&caught[0]);
    close_fd(&caught[1]);
}
