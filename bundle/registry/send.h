/* Sending one part of a bundle: the blobs that the repository lacks, and then its manifest. */
#pragma once

#include "bundle/registry/repository.h"
#include "bundle/registry/traffic.h"
#include "bundle/store/transfer.h"

struct send {
    struct store *store;
    struct repository *repository;
    const struct digests *known; /* listed by a manifest there, so not worth asking about */
    struct traffic *traffic;
};

bool send_part(const struct send *send, const struct part *part, struct error *error);
