/* The files that a machine starts from. */
#pragma once

#include "engine/qemu/monitor.h"

/* Leaves out the primed monitor. */
bool machine_files_open(const struct guest_plan *plan, struct guest **guest, struct error *error);
/* Brings the guest's `files` up to date. */
void machine_files_list(struct qemu *qemu);
bool machine_files_sync(struct guest *guest, struct error *error);
void machine_files_close(struct guest *guest);
