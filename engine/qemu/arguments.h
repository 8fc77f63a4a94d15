/* QEMU's command line. Only numbers come from the bundle. */
#pragma once

#include "engine/qemu/monitor.h"

/* The numbers that the monitor's descriptors have. */
enum {
    MONITOR_MEMORY_FD = 0,
    MONITOR_CONSOLE_FD = 3,
    MONITOR_CHANNEL_FD,
    MONITOR_NETWORK_FD,
    MONITOR_CONTROL_FD,
    MONITOR_STATE_FD,
    MONITOR_KERNEL_FD,
    MONITOR_INITRAMFS_FD,
    MONITOR_FIRST_DISK_FD,
    MONITOR_FD_COUNT = MONITOR_FIRST_DISK_FD + DISK_LAYERS_MAX,
};

void qemu_arguments(const struct monitor_plan *plan, struct list *argv);
