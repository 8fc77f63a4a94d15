/* Joins the author's input and standard error to a shell, which gets hold of neither. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

struct terminal {
    int streams[3]; /* for the shell: a terminal if the author has one, and a socket if not */
    int near_end;
    bool input_open;
    bool is_raw;
    struct termios saved;
};

bool terminal_open(struct terminal *terminal, uid_t user);
/* Passes bytes both ways until `fd` can be read. */
void terminal_relay_until(struct terminal *terminal, int fd);
/* Shows what is left, and puts the author's terminal back as it was. */
void terminal_close(struct terminal *terminal);
