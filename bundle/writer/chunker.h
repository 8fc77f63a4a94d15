/* Storing a file as chunks. */
#pragma once

#include "bundle/store/transaction.h"

enum content_kind {
    CONTENT_DISK,  /* edited a little at a time, so its packs are small */
    CONTENT_OTHER, /* replaced as a whole */
};

/* Adds the file's chunks and recipe to the transaction, and its layers to the manifest. */
bool content_store(struct transaction *transaction, int fd, enum content_kind kind,
                   struct manifest *manifest, struct content *content, struct error *error);
