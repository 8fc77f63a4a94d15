/*
 * A secret is often a whole file of settings, of which a step passes on one value. Its other lines,
 * such as "[default]" or a region's name, are in many an innocent file.
 */
#pragma once

#include "common/base/buffer.h"
#include "common/base/list.h"

/* Adds the parts of a secret that look like credentials. A binary secret has none. */
void secret_parts(const struct buffer *secret, struct list *parts);
