/* An OCI image as a base. */
#include "builder/bases/laying.h"
#include "builder/bases/oci/base.h"
#include "common/base/text.h"

static bool import_image(const struct laying *laying, void *source, struct error *error)
{
    struct oci_base *image = source;
    if (!oci_base_fetch_layers(image, error))
        return false;
    for (size_t i = 0; i < image->layer_count; i++) {
        if (!import_archive(laying, &image->layers[i].fd, error))
            return fail_context(error, "layer %s", digest_name(&image->layers[i].digest).text);
    }
    return true;
}

static bool open_image(const struct laying *laying, struct oci_base *image, struct error *error)
{
    const char *name = laying->base->name;
    struct oci_request request = {.offline = laying->packages.offline};
    if (laying->base->kind == BASE_OCI) {
        request.path = name;
        return oci_base_open(laying->packages.store, &request, image, error) &&
               pin_local(laying, "layout", &image->digest, error);
    }
    struct digest pin;
    bool pinned = false;
    if (!lock_find_image(laying->packages.lock, name, &pin, &pinned, error))
        return false;
    request.reference = name;
    request.pinned = pinned ? &pin : NULL;
    return oci_base_open(laying->packages.store, &request, image, error) &&
           (pinned || lock_pin_image(laying->packages.lock, name, &image->digest, error));
}

bool lay_image(const struct laying *laying, struct inheritance *inheritance, struct error *error)
{
    auto_oci_base struct oci_base image = {0};
    if (!open_image(laying, &image, error))
        return false;
    *inheritance = image.config;
    image.config = (struct inheritance){0};

    auto_hasher struct hasher *hasher = hasher_new();
    for (size_t i = 0; i < image.layer_count; i++)
        hasher_add(hasher, &image.layers[i].digest, DIGEST_SIZE);
    struct digest identity = hasher_finish(hasher);
    return lay_cached(laying, &identity, import_image, &image, error);
}
