/* What push, pull and login share. */
#pragma once

#include "bundle/format/reference.h"
#include "bundle/registry/traffic.h"
#include "common/process/options.h"

struct registry_options {
    const char *ca_file;
    bool plain_http;
    bool json;
    struct option_row rows[4];
};

/* Fills in `rows`, and gives them for a usage's `more_options`. */
const struct option_row *registry_option_rows(struct registry_options *options);

/* The options are other spellings of the environment's settings, which the client reads. */
void registry_options_apply(const struct registry_options *options, const char *host);

/* Like reference_parse(), but it must name a registry. */
bool remote_parse(const char *text, struct reference *remote, struct error *error);

/* Prints the digest and a summary, or all of it as JSON. `verb` is "Sent" or "Fetched". */
void transfer_report(const struct registry_options *options, const char *verb,
                     const struct reference *remote, const struct digest *digest,
                     const struct traffic *traffic);
