/* Ed25519 keys, as the PEM files that OpenSSL reads and writes. */
#pragma once

#include "common/cleanup.h"
#include "common/error.h"

#define PUBLIC_KEY_SIZE 32
#define SIGNATURE_SIZE 64

/* Both in hexadecimal, as they stand in an index. */
struct public_key {
    char text[2 * PUBLIC_KEY_SIZE + 1];
};

struct signature {
    char text[2 * SIGNATURE_SIZE + 1];
};

struct private_key {
    unsigned char secret[32];
    struct public_key public_key;
};

/* The user's folder of settings, or NULL if there is no home. */
char *settings_folder(void);
/* The default pair, less .key or .pub: in $HARDTACK_HOME if that is set, else with the settings. */
bool key_default_prefix(char **prefix, struct error *error);

/* Writes PREFIX.key and PREFIX.pub. It never replaces a file. */
bool key_generate(const char *prefix, struct public_key *public_key, struct error *error);

bool public_key_read(const char *path, struct public_key *key, struct error *error);
/* With no path: the PEM text in $HARDTACK_SIGNING_KEY, else the default key. */
bool private_key_read(const char *path, struct private_key *key, struct error *error);
void private_key_clear(struct private_key *key);
#define auto_private_key CLEANUP(private_key_clear)

bool key_sign(const struct private_key *key, const char *message, struct signature *signature,
              struct error *error);
/* The key and the signature are hexadecimal text from anywhere. */
bool key_verifies(const char *public_key, const char *message, const char *signature);
