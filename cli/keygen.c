/* hardtack keygen */
#include <stdio.h>

#include "bundle/trust/signing.h"
#include "cli/verbs.h"
#include "common/base/text.h"
#include "common/files/json.h"
#include "common/process/options.h"
#include "common/process/progress.h"

bool verb_keygen(int argc, char **argv, struct error *error)
{
    bool json = false;
    const char *output = NULL;
    const struct option_row options[] = {
        {"output", 'o', "PREFIX", "write PREFIX.key and PREFIX.pub", .text = &output},
        {"json", .help = "print JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack keygen [OPTIONS]",
        .description =
            "Makes an Ed25519 key pair, and prints the path of the public key, which is\n"
            "what --verify-key takes. By default it is the pair that `sign` uses.",
        .options = options,
    };
    auto_arguments struct arguments arguments = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    auto_free char *prefix = text_copy(output);
    struct public_key key;
    if ((!prefix && !key_default_prefix(&prefix, error)) || !key_generate(prefix, &key, error))
        return false;

    if (json) {
        auto_free char *private_file = text_format("%s.key", prefix);
        auto_free char *public_file = text_format("%s.pub", prefix);
        json_auto_t *result =
            json_pack("{s:i, s:s, s:o, s:o}", "version", 1, "key", key.text, "private_key_file",
                      json_from_text(private_file), "public_key_file", json_from_text(public_file));
        json_print(result);
    } else {
        progress_note("the private key is %s.key; keep it secret", prefix);
        printf("%s.pub\n", prefix);
    }
    return true;
}
