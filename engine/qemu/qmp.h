/* QEMU's control protocol. The monitor is not trusted, so replies are bounded in size and time. */
#pragma once

#include "engine/qemu/monitor.h"

/* Returns once the monitor's main loop runs. */
bool qmp_begin(struct qemu *qemu, struct error *error);
/* `arguments` is JSON or NULL. `fd` goes with the command unless it is -1. */
bool qmp_execute(struct qemu *qemu, const char *command, const char *arguments, int fd,
                 struct error *error);
/* The same, and gives what it returned. */
bool qmp_ask(struct qemu *qemu, const char *command, const char *arguments, int fd, json_t **answer,
             struct error *error);
/* Takes note of what has happened, without waiting. */
void qmp_read_events(struct qemu *qemu);
