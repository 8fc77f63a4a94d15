/* Keeps the guest's clock with the host's. Both take the TIME of a frame. */
#pragma once

#include "common/base/error.h"
#include "common/base/reader.h"

bool time_set(struct reader fields, struct error *error);
/* Takes out the drift since then. A time that the sandbox has set for itself keeps its offset. */
void time_follow(struct reader fields);
