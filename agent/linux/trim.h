/* Gives the host back the space of what was deleted, once there may be enough to be worth it. */
#pragma once

void trim_start(void);
void trim_now(void);
void trim_in_background(void);
