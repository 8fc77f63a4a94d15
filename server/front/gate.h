/* What every request passes first: whom it is for, whether it may, and which route it takes. */
#pragma once

#include "server/http/route.h"

bool gate_admit(struct request *request, struct error *error);
