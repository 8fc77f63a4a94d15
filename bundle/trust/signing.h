/* Ed25519 private keys, as the PEM files that OpenSSL reads and writes, and signing with them. */
#pragma once

#include "bundle/store/bundle.h"
#include "bundle/trust/keys.h"

struct private_key {
    unsigned char secret[32];
    struct public_key public_key;
};

/* The default pair, less .key or .pub: in $HARDTACK_HOME if that is set, else with the settings. */
bool key_default_prefix(char **prefix, struct error *error);

/* Writes PREFIX.key and PREFIX.pub. It never replaces a file. */
bool key_generate(const char *prefix, struct public_key *public_key, struct error *error);

/* With no path: the PEM text in $HARDTACK_SIGNING_KEY, else the default key. */
bool private_key_read(const char *path, struct private_key *key, struct error *error);
void private_key_clear(struct private_key *key);
#define auto_private_key CLEANUP(private_key_clear)

/* Replaces `*bundle` with a new one in which every part that this store holds is signed. */
bool bundle_sign(struct store *store, const struct private_key *key, struct bundle *bundle,
                 struct error *error);
