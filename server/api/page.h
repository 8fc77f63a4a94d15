/* A listing in pages. A cursor is the key of the last entry, so it holds as entries come and go. */
#pragma once

#include "server/http/request.h"

/* Adds an entry, which it takes over, to the object `entries`. */
void page_add(json_t *entries, uint64_t time_ms, const char *id, json_t *entry);
/* Replies with the page that limit, nextToken and order ask for: by default, the newest 100. */
bool reply_page(struct request *request, json_t *entries, struct error *error);
