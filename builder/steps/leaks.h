/* A step can write down a secret that it was shown. That is its own doing, but worth a word. */
#pragma once

#include "common/error.h"
#include "common/list.h"

/* Names each file of the layer that holds one of the texts. */
bool leaks_report(int layer, const struct list *secrets, struct error *error);
