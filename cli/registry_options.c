#include "cli/registry_options.h"

#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/progress.h"

void registry_options_apply(const struct registry_options *options, const char *host)
{
    if (options->ca_file)
        setenv("HARDTACK_CA_FILE", options->ca_file, 1);
    if (options->plain_http) {
        const char *others = getenv("HARDTACK_PLAIN_HTTP");
        auto_free char *hosts = text_format("%s,%s", host, others ? others : "");
        setenv("HARDTACK_PLAIN_HTTP", hosts, 1);
    }
}

bool remote_parse(const char *text, struct reference *remote, struct error *error)
{
    if (!reference_parse(text, remote, error))
        return false;
    if (remote->host)
        return true;
    error_set(error, ERROR_USAGE, "%s names no registry", text);
    return fail_hint(error, "write HOST/NAME[:TAG], such as ghcr.io/team/sandbox:1.0");
}

void transfer_report(const struct registry_options *options, const char *verb,
                     const struct reference *remote, const struct digest *digest,
                     const struct traffic *traffic)
{
    if (!options->json) {
        progress_note("%s %s of disk and %s of snapshot; %s did not have to move", verb,
                      show_size(traffic->portable_bytes).text,
                      show_size(traffic->snapshot_bytes).text,
                      show_size(traffic->spared_bytes).text);
        puts(digest_name(digest).text);
        return;
    }
    auto_free char *name = reference_text(remote);
    json_auto_t *result = json_pack(
        "{s:i, s:s, s:s, s:{s:I, s:I, s:I, s:I}}", "version", 1, "reference", name, "digest",
        digest_name(digest).text, "bytes", "portable", (json_int_t)traffic->portable_bytes,
        "snapshot", (json_int_t)traffic->snapshot_bytes, "spared",
        (json_int_t)traffic->spared_bytes, "mounted", (json_int_t)traffic->mounted_bytes);
    json_print(result);
}
