#include "bundle/trust/keys.h"

#include <fcntl.h>
#include <nettle/eddsa.h>
#include <string.h>

#include "common/base/base64.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "common/files/text_file.h"
#include "common/process/environment.h"

#define PEM_BEGIN "-----BEGIN PUBLIC KEY-----"
#define PEM_END "-----END PUBLIC KEY-----"
/* RFC 8410 has one encoding for such a key: these bytes, and then the key's. */
#define DER_START "\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"
#define DER_START_SIZE (sizeof DER_START - 1)

char *settings_folder(void)
{
    return environment_user_folder("XDG_CONFIG_HOME", ".config");
}

bool public_key_parse(const char *text, struct public_key *key)
{
    const char *start = strstr(text, PEM_BEGIN);
    const char *end = start ? strstr(start + strlen(PEM_BEGIN), PEM_END) : NULL;
    if (!end)
        return false;
    auto_buffer struct buffer letters = {0};
    for (const char *next = start + strlen(PEM_BEGIN); next < end; next++) {
        if (!strchr(" \t\r\n", *next))
            buffer_add(&letters, next, 1);
    }
    auto_buffer struct buffer der = {0};
    auto_error struct error ignored = {0};
    if (!base64_decode(buffer_text(&letters), &der, &ignored) ||
        der.size != DER_START_SIZE + PUBLIC_KEY_SIZE ||
        memcmp(der.data, DER_START, DER_START_SIZE) != 0)
        return false;
    hex_encode(der.data + DER_START_SIZE, PUBLIC_KEY_SIZE, key->text);
    return true;
}

bool public_key_read(const char *path, struct public_key *key, struct error *error)
{
    auto_buffer struct buffer text = {0};
    if (!text_file_read(AT_FDCWD, path, KEY_FILE_MAX, &text, error))
        return false;
    if (public_key_parse(buffer_text(&text), key))
        return true;
    error_set(error, ERROR_FAILURE, "%s is not an Ed25519 public key in PEM form", path);
    return fail_hint(error, "give the .pub file that `hardtack keygen` made");
}

bool key_verifies(const char *public_key, const char *message, const char *signature)
{
    uint8_t key[PUBLIC_KEY_SIZE];
    uint8_t bytes[SIGNATURE_SIZE];
    return hex_decode(public_key, key, sizeof key) && hex_decode(signature, bytes, sizeof bytes) &&
           ed25519_sha512_verify(key, strlen(message), (const uint8_t *)message, bytes);
}
