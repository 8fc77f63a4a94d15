/* Putting a blob into a repository. */
#pragma once

#include "bundle/registry/repository.h"

/* `*mounted` says that the registry took it from `mount_from`, so that nothing was sent. */
bool upload_blob(struct repository *repository, const struct digest *digest,
                 const struct http_body *body, bool *mounted, struct error *error);

/* Asks first whether the repository has it. */
bool upload_unless_there(struct repository *repository, const struct digest *digest,
                         const struct http_body *body, struct error *error);
