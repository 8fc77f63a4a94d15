/* Runs a guest in QEMU's microvm, under KVM or emulation. */
#pragma once

#include "engine/engine.h"

extern const struct engine qemu_engine;
