#include "agent/commands/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "agent/protocol/fields.h"
#include "common/base/cleanup.h"

bool terminal_open(struct reader request, int *master, struct buffer *orders, struct error *error)
{
    char path[64];
    struct termios modes;
    *master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*master < 0 || unlockpt(*master) < 0 || ptsname_r(*master, path, sizeof path) != 0 ||
        tcgetattr(*master, &modes) < 0)
        return fail_errno(error, "cannot open a terminal in the sandbox");
    modes.c_iflag |= IUTF8;
    tcsetattr(*master, TCSANOW, &modes);
    fields_add_text(orders, FIELD_TEXT, path);
    return terminal_resize(*master, request, error);
}

void terminal_replace_pipes(int master, struct child *child)
{
    close_fd(&child->input);
    close_fd(&child->outputs[0]);
    close_fd(&child->outputs[1]);
    child->outputs[0] = master;
    child->input = fcntl(master, F_DUPFD_CLOEXEC, 0);
}

bool terminal_resize(int master, struct reader request, struct error *error)
{
    struct winsize size = {.ws_row = (unsigned short)field_number(request, FIELD_ROWS, 24),
                           .ws_col = (unsigned short)field_number(request, FIELD_COLUMNS, 80)};
    return ioctl(master, TIOCSWINSZ, &size) == 0 || fail_errno(error, "cannot resize the terminal");
}
