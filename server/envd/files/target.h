/* The file that a request is about, and how trouble with it is told. */
#pragma once

#include "machine/client/files.h"
#include "server/http/request.h"

/* As E2B has it: the user decides what ~ is and who owns what is made, and not what is allowed. */
#define TARGET_FLAGS (FILE_FROM_HOME | FILE_UNRESTRICTED | FILE_DETAILS)

/* What a call of the service starts from. */
struct target {
    json_t *message;
    char *user;
    struct remote_file file; /* borrows from the two above */
};

/* The path is the message's member `key`. If that is empty, it is the sandbox's own folder. */
bool target_read(const struct request *request, const char *key, struct target *target,
                 struct error *error);
/* For what would be harmful on a folder that was not even named. */
bool target_check_named(const struct target *target, struct error *error);
void target_clear(struct target *target);
#define auto_target CLEANUP(target_clear)

/* For /files. Only ?path= and ?username= count, since those are what a signature covers. */
struct remote_file file_of_query(const struct request *request);

/* Gives a failure in the sandbox the status that its errno calls for, and is `false`. */
bool fail_file(struct error *error);
