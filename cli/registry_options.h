/* What push, pull and login share. */
#pragma once

#include "bundle/format/reference.h"
#include "bundle/registry/traffic.h"
#include "common/process/options.h"

struct registry_options {
    const char *ca_file;
    bool plain_http;
    bool json;
};

/* clang-format off */
#define REGISTRY_ROWS(options) \
    {"ca-file", 0, "FILE", "also trust the CA certificates in this PEM file", \
     .text = &(options).ca_file}, \
    {"plain-http", 0, NULL, "speak to the registry without TLS", .flag = &(options).plain_http}, \
    {"json", 0, NULL, "print the result as JSON", .flag = &(options).json}
/* clang-format on */

/* The options are other spellings of the environment's settings, which the client reads. */
void registry_options_apply(const struct registry_options *options, const char *host);

/* Like reference_parse(), but it must name a registry. */
bool remote_parse(const char *text, struct reference *remote, struct error *error);

/* Prints the digest and a summary, or all of it as JSON. `verb` is "Sent" or "Fetched". */
void transfer_report(const struct registry_options *options, const char *verb,
                     const struct reference *remote, const struct digest *digest,
                     const struct traffic *traffic);
