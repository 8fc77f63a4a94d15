#pragma once

#include "common/base/error.h"

/* Brings up loopback, and the network card with the addresses that every guest has. */
bool interfaces_configure(struct error *error);
