/*
 * What a build takes from package archives: a distribution's base, the default kernel, and package
 * steps. Each is first resolved to pins in the lock, and then made from those pinned files alone,
 * so a first build and a locked one give the same bytes. With pins at hand, identities cost no
 * process and no network.
 */
#pragma once

#include "builder/image/tree.h"
#include "bundle/store.h"
#include "spec/lock.h"

/* All of it is borrowed. */
struct packages {
    struct store *store;
    struct lock *lock;
    const char *folder; /* the template's: local files are found below it, and nowhere else */
    bool offline;
    int64_t epoch; /* SOURCE_DATE_EPOCH; the base's newer times are clamped to it */
};

/* Pins the default kernel, and gives the digest of its package. */
bool kernel_pin(const struct packages *packages, struct lock_entry **kernel, struct digest *digest,
                struct error *error);
/* Gives that package, a .deb, as a read-only descriptor. */
bool kernel_open(const struct packages *packages, const struct lock_entry *kernel, int *fd,
                 struct error *error);

/* `distribution` is debian or ubuntu, and `mirror` may be NULL. `identity` is the layer's key. */
bool distribution_pin(const struct packages *packages, const char *distribution, const char *suite,
                      const char *mirror, struct lock_entry **base, struct digest *identity,
                      struct error *error);
/* Writes the base into the empty file `layer`. */
bool distribution_make_layer(const struct packages *packages, const struct lock_entry *base,
                             int layer, struct error *error);

/* Where a package command sees its `shared` folder. */
#define PACKAGES_MOUNT "/run/hardtack-packages"

/* It runs as root in /, on the layers so far, with the steps' environment. */
struct package_command {
    const struct list *argv;
    const struct list *env; /* over the steps' environment */
    const char *shared;     /* a folder of the host, bound read-write at PACKAGES_MOUNT */
    bool network;           /* as a `run` step has by default; if false, none */
    int layer;              /* an empty file that takes the changes, or -1 to drop them */
};

/* The step sandbox, as the pipeline lends it. */
struct package_runner {
    void *context;
    /* Shows the command's output as progress, and fails unless its status is 0. */
    bool (*run)(void *context, const struct package_command *command, struct error *error);
    /* Lends the tree of the layers so far. */
    bool (*tree)(void *context, struct tree **tree, struct error *error);
};

struct package_request {
    const char *manager;      /* apt, apk, pip or npm */
    const struct list *names; /* as the template spells them; may be NULL */
    const char *requirements; /* pip's file, relative to the template's folder; may be NULL */
};

/*
 * A package step is used in this order, and its layer's key is made of the key beneath it, the
 * steps' environment and its identity:
 *
 *   package_step_open();
 *   if package_step_identity() is true and that layer is cached, it is done;
 *   package_step_pin(), which may change the identity, so look in the cache again;
 *   package_step_install().
 *
 * pip and npm may first need their own program: see package_step_needs().
 */
struct package_step;

bool package_step_open(const struct packages *packages, const struct package_request *request,
                       struct package_step **step, struct error *error);
/* False while the step has no pins. */
bool package_step_identity(const struct package_step *step, struct digest *identity);
bool package_step_pin(struct package_step *step, const struct package_runner *runner,
                      struct error *error);
bool package_step_install(struct package_step *step, const struct package_runner *runner, int layer,
                          struct error *error);
void package_step_free(struct package_step *step);
DEFINE_POINTER_CLEANUP(struct package_step, package_step_free)
#define auto_package_step CLEANUP(package_step_free_pointer)

/*
 * Every pip or npm step is preceded by a step of this request, which brings the program from the
 * image's own distribution if it is missing, and otherwise gives an empty layer. NULL for others.
 */
const struct package_request *package_step_needs(const struct package_request *request);
