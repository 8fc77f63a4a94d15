/* What `check` looks at beyond a template's own text. */
#pragma once

#include "spec/template.h"

/*
 * Reads the ignore files, and warns of each file that a build would miss. That is no error, since
 * such a file is often made just before the build.
 */
bool template_review(const struct template *template, struct error *error);
