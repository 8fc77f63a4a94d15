/* A step can write down a secret that it was shown. Such a layer is refused before it is stored. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/list.h"

/* Fails if the layer holds the secret or one of its secret_parts(), in a file or its metadata. */
bool leaks_refuse_secret(int layer, const char *id, const struct buffer *secret,
                         struct error *error);
/* No step asks for the host's passwords, so a layer that holds a trace of one is refused too. */
bool leaks_refuse_passwords(int layer, const struct list *traces, struct error *error);
