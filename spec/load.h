/* template_load() without the file, for tests and fuzzers. */
#pragma once

#include "spec/source.h"
#include "spec/template.h"

/* `template` is zeroed, but for its `arguments`. `folder` is absolute. */
bool template_parse(struct source *source, bool is_dockerfile, const char *folder,
                    struct template *template, struct error *error);
