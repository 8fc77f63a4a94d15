/* Gives the host back the space of what was deleted, once there may be enough to be worth it. */
#pragma once

#include <stdbool.h>

void trim_start(bool is_firecracker);
void trim_now(void);
void trim_in_background(void);
/* Waits for that, but not for ever. */
bool trim_finish(void);
