/* What the kinds of base share. */
#pragma once

#include "builder/bases/base.h"

/* Adds the base's layers to the stage. */
typedef bool base_maker(const struct laying *laying, void *source, struct error *error);

/* A base is named by its content, so even --no-cache has no reason to make it again. */
bool lay_cached(const struct laying *laying, const struct digest *identity, base_maker *make,
                void *source, struct error *error);
/* A base_maker for the descriptor of a tar archive. */
bool import_archive(const struct laying *laying, void *source, struct error *error);
/* lock_pin_local() for the base. */
bool pin_local(const struct laying *laying, const char *kind, const struct digest *digest,
               struct error *error);

bool lay_image(const struct laying *laying, struct inheritance *inheritance, struct error *error);
bool lay_bundle(const struct laying *laying, struct inheritance *inheritance, struct error *error);
