/* Files and their changes, as the SDKs read them. */
#pragma once

#include "machine/client/files.h"

/* A file's metadata are its extended attributes whose names start so. */
#define METADATA_PREFIX "user.e2b."

json_t *entry_to_json(const struct file_entry *entry);
/* The shorter form that answers an upload. */
json_t *upload_to_json(const struct file_entry *entry);
/* Fails for WATCH_LOST, since the SDKs have no event that says so. */
bool event_to_json(const struct file_event *event, bool with_entry, json_t **json,
                   struct error *error);
