/* Shared by tree_receive.c, which reads the records, and tree_place.c, which makes the files. */
#pragma once

#include "agent/protocol/tree.h"

/* A folder or a regular file that is being filled. */
struct open_entry {
    int fd;
    char *path;       /* from the receiver's `base` */
    const char *name; /* the end of that */
    mode_t mode;
    bool sets_mode;
    struct timespec modified;
};

struct tree_receiver {
    char *destination;
    char *top_name;
    bool trusted;
    struct tree_writer writer;
    bool begun;

    int base; /* the folder that the top goes into */
    char *base_path;
    struct open_entry *folders;
    size_t depth;

    struct open_entry file;
    /* Until it is whole it has no name; or this one, on a file system that needs one. */
    char *made_as;
    uint64_t offset;
    bool ends_in_hole;

    struct list links;
    uint64_t link_paths_size;
    uint64_t left_out;
};

/* Opens `base` by the rules of cp, and gives the name that the top has there. */
bool place_top(struct tree_receiver *receiver, mode_t mode, char **name, struct error *error);

/* Each of these makes `entry->name` in the innermost open folder. */
bool place_folder(struct tree_receiver *receiver, struct open_entry *entry, struct error *error);
bool place_file(struct tree_receiver *receiver, struct open_entry *entry, struct error *error);
bool place_link(struct tree_receiver *receiver, const struct open_entry *entry, const char *target,
                struct error *error);

bool finish_folder(struct tree_receiver *receiver, struct error *error);
bool finish_file(struct tree_receiver *receiver, struct error *error);
void abandon_file(struct tree_receiver *receiver);

/* Fails with errno, naming the entry as the user knows it. */
bool fail_entry(const struct tree_receiver *receiver, const struct open_entry *entry,
                struct error *error);
void open_entry_clear(struct open_entry *entry);
