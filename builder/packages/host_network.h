/* How the host reaches the outside: its proxies, certificate authorities and mirrors. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "common/list.h"
#include "common/memory.h"

/* A sandbox shows `certificates` and `apt_settings` at these paths, and keeps them out of layers.
 */
#define STEP_CERTIFICATES_PATH "/run/hardtack-ca.pem"
#define STEP_APT_SETTINGS_PATH "/run/hardtack-apt.conf"
/* Mozilla's whole list takes a quarter of a MiB. */
#define CERTIFICATES_SIZE_MAX (16 * MIB)

/* None of this may reach a layer, a cache key or a log. */
struct host_network {
    struct list env;            /* proxies, mirrors, and variables that name the paths above */
    struct buffer certificates; /* PEM; empty if the host has none */
    struct buffer apt_settings; /* in the format of apt.conf */
    struct list endpoints;      /* HOST:PORT of each proxy and mirror: a step may reach these */
    struct list secrets;        /* the passwords in all that, to be masked in a step's output */
    struct list secure_urls;    /* those of the mirrors that use HTTPS */
    struct list pip_folders;    /* KEY=PATH: pip's indexes that are folders of the host */
};

/* This runs apt-config where there is one, so call it only when a step is about to run. */
bool host_network_read(struct host_network *network, struct error *error);
/* Takes USER:PASSWORD@ out of every address that a step would see. */
void host_network_drop_credentials(struct host_network *network);
void host_network_clear(struct host_network *network);
#define auto_host_network CLEANUP(host_network_clear)
