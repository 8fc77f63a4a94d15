/*
 * The pages into which the guest receives from the channel. Its kernel keeps them for good, and a
 * short message leaves the rest of its page as it was, so no amount of traffic is sure to overwrite
 * the files that came through them.
 */
#pragma once

#include "engine/qemu/monitor.h"

/* Zeroes them. The machine is stopped, with its memory shared and its channel empty. */
bool ring_clear(struct qemu *qemu, struct error *error);
