/* What this host can run, and whether a snapshot that was made elsewhere fits it. */
#pragma once

#include "bundle/store/store.h"
#include "common/base/list.h"

struct host {
    char *monitor;    /* the real path of $HARDTACK_QEMU, or of the QEMU on PATH */
    char *version;    /* major.minor */
    bool kvm;         /* whether guests run under KVM, and not under emulation */
    char *why_no_kvm; /* NULL where KVM works, even if it was not chosen */
    uint64_t tsc_khz;
    char *key; /* changes when the host reboots, or has another monitor */
    /* NAME=VALUE for all that a snapshot made here depends on. */
    struct list profile;
};

/*
 * `accelerator` is auto, kvm or tcg; NULL is $HARDTACK_ACCEL, else auto. The slow part of the probe
 * is kept in the store until the host reboots or the monitor changes.
 */
bool host_probe(struct store *store, const char *accelerator, struct host *host,
                struct error *error);
void host_clear(struct host *host);
#define auto_host CLEANUP(host_clear)

/* If it does not, and `why` is not NULL, that takes the first field that differs and its values. */
bool profile_fits(const struct host *host, const struct list *profile, char **why);
