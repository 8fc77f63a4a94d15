/*
 * A stage is an image being built: a stack of layers that grows by running commands on it, and the
 * cache that spares running them again. A step goes like this:
 *
 *     size_t depth = stage_depth(stage);
 *     stage_recall(stage, &recipe, &found, &notes, error);
 *     if (!found) {
 *         stage_run(stage, &command, error);                     as often as it needs
 *         stage_remember(stage, depth, &recipe, notes, error);
 *     }
 *
 * A recipe is NAME=VALUE pairs that hold all that the step depends on, besides the layers below it,
 * where it runs, the stage's environment and its epoch, which are added here. The names appear in
 * the log when the cache is missed ("its packages changed"). Secrets, mirrors and proxies do not
 * belong in one.
 */
#pragma once

#include "builder/steps/command.h"
#include "bundle/store/store.h"
#include "common/files/json.h"

struct build_stage;

size_t stage_depth(const struct build_stage *stage);

/* On a hit, adds the step's layers, and gives its notes unless `notes` is NULL. Logs either way. */
bool stage_recall(struct build_stage *stage, const struct list *recipe, bool *found, json_t **notes,
                  struct error *error);
/*
 * Records that `recipe` made the layers above `depth`. `notes` may be NULL. One result may be
 * remembered under several recipes, such as with and without the pins that it led to.
 */
bool stage_remember(struct build_stage *stage, size_t depth, const struct list *recipe,
                    json_t *notes, struct error *error);

/*
 * Runs a command unattended, with the stage's environment and SOURCE_DATE_EPOCH, where no package
 * can prompt or start a daemon. If it fails, the error holds its status and the end of its output.
 */
bool stage_run(struct build_stage *stage, const struct step_command *command, struct error *error);

/* Adds a tar archive as a layer. `fd` is a store_temporary_file(), which the caller still closes.
 */
bool stage_add_archive(struct build_stage *stage, int fd, struct error *error);

/* These follow links inside the image. What is missing fails with ERROR_NOT_FOUND. */
bool stage_read_file(struct build_stage *stage, const char *path, size_t limit,
                     struct buffer *contents, struct error *error);
bool stage_list_folder(struct build_stage *stage, const char *path, struct list *names,
                       struct error *error);
bool stage_has(struct build_stage *stage, const char *path, bool *present, struct error *error);

/* The environment that commands get, as NAME=VALUE. */
const struct list *stage_env(const struct build_stage *stage);
