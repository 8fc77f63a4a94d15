/* Reads `from`. */
#include <string.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "spec/locate.h"
#include "spec/yaml/reader.h"

#define PLAIN_BASES "debian", "ubuntu", "tar", "oci", "image"

static void read_image(struct source *source, const struct node *node, struct base *base)
{
    base->kind = text_equal(node->text, "scratch") ? BASE_SCRATCH : BASE_IMAGE;
    if (node->is_null)
        source_problem(source, node->place, "from needs a base, such as {debian: bookworm}");
    else if (node->text && (*node->text == '.' || *node->text == '/'))
        source_problem(source, node->place,
                       "'%s' is a path, so say what it is: {tar: ...}, {oci: ...}, {template: ...} "
                       "or {dockerfile: ...}",
                       node->text);
    else if (read_text(source, node, check_image, &base->written))
        base->name = text_copy(base->written);
}

static void refuse_unless(struct source *source, const struct node *node, const char *key,
                          bool fits, const char *partner)
{
    const struct item *entry = node_find(node, key);
    if (entry && !fits)
        source_problem(source, entry->key->place, "'%s' goes only with %s", key, partner);
}

/* `key` is the one of PLAIN_BASES that the mapping has. */
static void read_plain_base(struct source *source, const struct node *node, const char *key,
                            const char *folder, struct base *base)
{
    const struct node *value = node_get(node, key);
    if (text_equal(key, "image")) {
        read_image(source, value, base);
    } else if (text_equal(key, "tar") || text_equal(key, "oci")) {
        base->kind = text_equal(key, "tar") ? BASE_TAR : BASE_OCI;
        if (read_text(source, value, check_path, &base->written))
            base->name = locate_beside(folder, base->written);
    } else {
        base->kind = text_equal(key, "debian") ? BASE_DEBIAN : BASE_UBUNTU;
        read_text(source, value, check_suite, &base->written);
        read_text(source, node_get(node, "mirror"), check_mirror, &base->mirror);
        base->name = text_copy(base->written);
    }
}

/* Gives the key that names the kind of base, or NULL if there is no more to read. */
static const char *read_kind(struct source *source, const struct node *node,
                             const char *const *kinds, const char *const *keys, struct base *base)
{
    base->position = source_position(source, node->place);
    if (node->kind == NODE_TEXT) {
        read_image(source, node, base);
        return NULL;
    }
    int choice =
        read_mapping(source, node, "from", keys) ? read_choice(source, node, "from", kinds) : -1;
    if (choice < 0)
        return NULL;
    refuse_unless(source, node, "mirror", node_find(node, "debian") || node_find(node, "ubuntu"),
                  "debian or ubuntu");
    return kinds[choice];
}

static void read_images(struct source *source, const struct node *node, const char *folder,
                        struct parent *parent)
{
    if (!is_given(node))
        return;
    if (node->kind != NODE_MAPPING) {
        source_problem(source, node->place, "images must be a mapping from an image to a base");
        return;
    }
    const char *const *kinds = WORDS(PLAIN_BASES);
    parent->bases = allocate_array(node->count + 1, sizeof *parent->bases);
    for (size_t i = 0; i < node->count; i++) {
        const struct node *value = node->items[i].value;
        list_add(&parent->images, node->items[i].key->text);
        const char *key =
            read_kind(source, value, kinds, WORDS(PLAIN_BASES, "mirror"), &parent->bases[i]);
        if (key)
            read_plain_base(source, value, key, folder, &parent->bases[i]);
    }
}

static void read_dockerfile_parent(struct source *source, const struct node *node,
                                   struct stage *stage, struct parent *parent)
{
    auto_free char *context = NULL;
    auto_free char *shown_folder = path_parent(source->name);
    const struct node *file = node_get(node, "dockerfile");
    parent->is_dockerfile = true;
    parent->borrows_folder = true;
    parent->place = file->place;
    if (read_text(source, file, check_path, &stage->base.written))
        parent->path = locate_beside(shown_folder, stage->base.written);
    if (read_text(source, node_get(node, "context"), check_inside, &context))
        parent->context = locate_beside(stage->folder, context);
    read_text(source, node_get(node, "target"), NULL, &parent->target);
    read_images(source, node_get(node, "images"), stage->folder, parent);
}

/* A path that exists is a template or a saved bundle. Anything else must be a bundle's name. */
static void read_template_parent(struct source *source, const struct node *node, struct base *base,
                                 const char *folder, struct parent *parent)
{
    if (!read_text(source, node, check_path, &base->written))
        return;
    auto_error struct error error = {0};
    auto_free char *shown_folder = path_parent(source->name);
    auto_free char *path = locate_beside(shown_folder, base->written);
    bool is_path = strchr("./", *base->written) || text_ends_with(path, ".yaml") ||
                   text_ends_with(path, ".yml") || !check_image(base->written, &error);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    parent->place = node->place;
    if (exists && S_ISREG(status.st_mode) && !locate_is_text(path)) {
        base->kind = BASE_BUNDLE;
        base->name = locate_beside(folder, base->written);
    } else if (locate_template(path, &parent->path, &error)) {
        parent->is_dockerfile = locate_is_dockerfile(parent->path);
    } else if (is_path) {
        source_problem(source, node->place, "%s", error.message);
    } else {
        base->kind = BASE_BUNDLE;
        base->name = text_copy(base->written);
    }
}

void read_from(struct source *source, const struct node *node, struct stage *stage,
               struct parent *parent)
{
    const char *const *kinds = WORDS(PLAIN_BASES, "template", "dockerfile");
    const char *key = read_kind(
        source, node, kinds,
        WORDS(PLAIN_BASES, "template", "dockerfile", "mirror", "context", "target", "images"),
        &stage->base);
    if (!key)
        return;
    bool is_dockerfile = text_equal(key, "dockerfile");
    refuse_unless(source, node, "context", is_dockerfile, "dockerfile");
    refuse_unless(source, node, "target", is_dockerfile, "dockerfile");
    refuse_unless(source, node, "images", is_dockerfile, "dockerfile");
    if (is_dockerfile)
        read_dockerfile_parent(source, node, stage, parent);
    else if (text_equal(key, "template"))
        read_template_parent(source, node_get(node, key), &stage->base, stage->folder, parent);
    else
        read_plain_base(source, node, key, stage->folder, &stage->base);
}

void parent_clear(struct parent *parent)
{
    for (size_t i = 0; i < parent->images.count; i++)
        base_clear(&parent->bases[i]);
    free(parent->bases);
    list_clear(&parent->images);
    free(parent->path);
    free(parent->context);
    free(parent->target);
    *parent = (struct parent){0};
}
