/* The input is read as each kind of an image's JSON documents. */
#include "builder/bases/oci/documents.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    json_auto_t *document = NULL;
    if (!json_parse(data, size, "the input", &document, &error))
        return 0;
    auto_oci_base struct oci_base base = {0};
    auto_list struct list files = {0};
    struct descriptor descriptor;
    image_manifest_parse(document, &descriptor, &base, &error);
    image_config_parse(document, &base.config, &error);
    image_config_list_layers(document, &base, &error);
    docker_manifest_choose(document, NULL, &files, &error);
    docker_manifest_choose(document, "tool:1", &files, &error);
    image_index_choose(document, &descriptor, &error);
    image_index_keep_tag(document, NULL, &error);
    image_index_keep_tag(document, "1", &error);
    return 0;
}
