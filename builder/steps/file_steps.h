/* Steps that only add files. They run no command, so they work on any image and on any host. */
#pragma once

#include "builder/steps/recorder.h"
#include "builder/steps/stage_state.h"
#include "spec/step.h"

struct owner {
    uint32_t uid;
    uint32_t gid;
};

/* `text` is USER or USER:GROUP, by name or number; NULL is root. */
bool owner_find(struct build_stage *stage, const char *text, struct owner *owner,
                struct error *error);

/* A layer that is being written for a stage. */
struct draft {
    struct build_stage *stage;
    struct tree *below;
    struct recorder recorder;
    int fd;
};

bool draft_begin(struct draft *draft, struct build_stage *stage, struct error *error);
/* An entry with the step's time. */
struct entry draft_entry(const struct draft *draft, const char *path, uint32_t mode,
                         struct owner owner);
bool draft_add(struct draft *draft, const struct entry *entry, struct error *error);
/* Makes the folder, unless it exists, and its missing parents. */
bool draft_make_folder(struct draft *draft, const char *path, struct owner owner,
                       struct error *error);
/* Lays it over the stage. */
bool draft_commit(struct draft *draft, struct error *error);
void draft_clear(struct draft *draft);
#define auto_draft CLEANUP(draft_clear)

bool step_write(struct build_stage *stage, const struct step *step, struct error *error);
bool step_mkdir(struct build_stage *stage, const struct step *step, struct error *error);
bool step_add_user(struct build_stage *stage, const struct step *step, struct error *error);
