#pragma once

#include "server/http/request.h"

/* The extended attributes that a request's X-Metadata-KEY headers ask for, as NAME=VALUE. */
bool metadata_of_headers(const struct request *request, struct list *attributes,
                         struct error *error);
