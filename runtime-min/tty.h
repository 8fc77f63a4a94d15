/* This process's own terminal and signals, while a sandbox's command has the foreground. */
#pragma once

#include "common/base/error.h"

/* False if there is no terminal, or it has no size. */
bool tty_size(unsigned *rows, unsigned *columns);
/* Passes every key on as it is, if standard input is a terminal, until tty_restore(). */
void tty_make_raw(void);
void tty_restore(void);

bool tty_catch_signals(struct error *error);
/* A signal that was caught, or 0. The next loop_wait() ends when one comes. */
int tty_next_signal(void);
void tty_release_signals(void);
