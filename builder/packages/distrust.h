/* Programs report an unknown certificate authority each in their own way, and never its name. */
#pragma once

#include "builder/packages/host_network.h"

/*
 * If a failed command's output, held in `error`, reads like that, adds the way out, and the issuer
 * of any of the host's mirrors that is not trusted.
 */
void distrust_explain(const struct host_network *network, struct error *error);
