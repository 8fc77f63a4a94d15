/* A step can write down a secret that it was shown. That is its own doing, but worth a word. */
#pragma once

#include "common/error.h"
#include "common/list.h"

/* Names each file of the layer that holds one of the texts. */
bool leaks_report(int layer, const struct list *secrets, struct error *error);
/* No step asks for the host's passwords, so a layer that holds one is an error. */
bool leaks_refuse_passwords(int layer, const struct list *passwords, struct error *error);
