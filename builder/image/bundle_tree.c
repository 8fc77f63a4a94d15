#include "builder/image/bundle_tree.h"

#include "builder/image/ext4.h"

bool tree_add_bundle(struct tree *tree, struct store *store, const struct bundle *bundle,
                     bool with_data, struct error *error)
{
    auto_close int disk = -1;
    auto_close int layer = -1;
    return content_open(store, &bundle->portable.disk, &disk, error) &&
           store_temporary_file(store, &layer, error) &&
           (with_data ? ext4_to_layer : ext4_to_listing)(disk, layer, error) &&
           tree_add_layer(tree, layer, error);
}
