/* A guest's interfaces, set up from inside. These do not allocate, and set errno. */
#pragma once

#include <stdbool.h>

#define CARD "eth0"

bool card_raise_loopback(void);
/* Gives the card what network.h says that every guest has. ENODEV if there is none. */
bool card_configure(void);
