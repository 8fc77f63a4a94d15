/*
 * The repositories in which this store has seen its bundles, so that a push can mount shared blobs
 * from one. These are only hints, and so nothing here fails.
 */
#pragma once

#include "bundle/registry/repository.h"
#include "bundle/store/store.h"

void sighting_note(struct store *store, const struct repository *repository,
                   const struct digest *portable);

/* Lets `repository` mount from the neighbour that shares the most bytes with this portable part. */
void sighting_choose_mount(struct store *store, struct repository *repository,
                           const struct digest *portable);
