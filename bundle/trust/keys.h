/*
 * Ed25519 public keys, and checking signatures. A restore may need this, so it does without
 * OpenSSL, which takes longer to load than all the rest of the runtime. signing.h has the other
 * half.
 */
#pragma once

#include "common/base/error.h"
#include "common/base/memory.h"

#define PUBLIC_KEY_SIZE 32
#define SIGNATURE_SIZE 64
#define KEY_FILE_MAX (64 * KIB)

/* In hexadecimal, as it stands in an index. */
struct public_key {
    char text[2 * PUBLIC_KEY_SIZE + 1];
};

/* The user's folder of settings, or NULL if there is no home. */
char *settings_folder(void);

/* Takes the first key of a PEM text, as OpenSSL writes it. */
bool public_key_parse(const char *text, struct public_key *key);
bool public_key_read(const char *path, struct public_key *key, struct error *error);

/* The key and the signature are hexadecimal text from anywhere. */
bool key_verifies(const char *public_key, const char *message, const char *signature);
