/* Makes and keeps a snapshot's primed monitor; primed/format.h says what that is. */
#pragma once

#include "engine/qemu/monitor.h"

/* Gives it to the machine, making it first if need be. A machine can always start without one. */
void prime_open(const struct guest_plan *plan, struct qemu *qemu);
