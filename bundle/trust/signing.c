#include "bundle/trust/signing.h"

#include <nettle/eddsa.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "bundle/store/parts.h"
#include "bundle/trust/trust.h"
#include "common/base/hex.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/files/text_file.h"
#include "common/process/environment.h"
#include "common/process/progress.h"

#define KEY_VARIABLE "HARDTACK_SIGNING_KEY"

DEFINE_POINTER_CLEANUP(EVP_PKEY, EVP_PKEY_free)
DEFINE_POINTER_CLEANUP(BIO, BIO_free)
#define auto_pkey CLEANUP(EVP_PKEY_free_pointer)
#define auto_bio CLEANUP(BIO_free_pointer)

bool key_default_prefix(char **prefix, struct error *error)
{
    auto_free char *folder = text_copy(environment_value("HARDTACK_HOME")) ?: settings_folder();
    if (!folder)
        return fail(error, "this user has no home folder for keys, so name the key's file");
    *prefix = text_format("%s/signing", folder);
    return true;
}

static bool take_public_key(const EVP_PKEY *pkey, struct public_key *key)
{
    unsigned char bytes[PUBLIC_KEY_SIZE];
    size_t size = sizeof bytes;
    if (!pkey || EVP_PKEY_id(pkey) != EVP_PKEY_ED25519 ||
        EVP_PKEY_get_raw_public_key(pkey, bytes, &size) != 1) {
        ERR_clear_error();
        return false;
    }
    hex_encode(bytes, sizeof bytes, key->text);
    return true;
}

static bool write_new(const char *path, BIO *pem, mode_t mode, struct error *error)
{
    char *bytes = NULL;
    long size = BIO_get_mem_data(pem, &bytes);
    auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0 && errno == EEXIST) {
        error_set(error, ERROR_FAILURE, "%s exists, and a key is never replaced", path);
        return fail_hint(error, "use that one, or name a new pair with --output");
    }
    if (fd >= 0 && write_all(fd, bytes, (size_t)size) && fsync(fd) == 0)
        return true;
    error_set_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(path);
    return false;
}

bool key_generate(const char *prefix, struct public_key *public_key, struct error *error)
{
    auto_pkey EVP_PKEY *pkey = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");
    auto_bio BIO *private_pem = BIO_new(BIO_s_secmem());
    auto_bio BIO *public_pem = BIO_new(BIO_s_mem());
    if (!private_pem || !public_pem || !take_public_key(pkey, public_key) ||
        PEM_write_bio_PrivateKey(private_pem, pkey, NULL, NULL, 0, NULL, NULL) != 1 ||
        PEM_write_bio_PUBKEY(public_pem, pkey) != 1)
        return fail(error, "OpenSSL cannot make an Ed25519 key");

    auto_free char *private_path = text_format("%s.key", prefix);
    auto_free char *public_path = text_format("%s.pub", prefix);
    auto_free char *folder = path_parent(private_path);
    if (!folder_make(AT_FDCWD, folder, 0700, error) ||
        !write_new(private_path, private_pem, 0600, error))
        return false;
    if (write_new(public_path, public_pem, 0644, error))
        return folder_sync(AT_FDCWD, folder, error);
    unlink(private_path);
    return false;
}

/* Left to itself, OpenSSL would stop a build and ask. */
static int no_passphrase(char *passphrase, int size, int is_writing, void *context)
{
    (void)passphrase, (void)size, (void)is_writing, (void)context;
    return -1;
}

static bool parse_private_key(const char *text, const char *source, struct private_key *key,
                              struct error *error)
{
    auto_bio BIO *pem = BIO_new_mem_buf(text, -1);
    auto_pkey EVP_PKEY *pkey = pem ? PEM_read_bio_PrivateKey(pem, NULL, no_passphrase, NULL) : NULL;
    size_t size = sizeof key->secret;
    if (take_public_key(pkey, &key->public_key) &&
        EVP_PKEY_get_raw_private_key(pkey, key->secret, &size) == 1)
        return true;
    error_set(error, ERROR_FAILURE, "%s is not an unencrypted Ed25519 private key in PEM form",
              source);
    return fail_hint(error, "give the .key file that `hardtack keygen` made");
}

bool private_key_read(const char *path, struct private_key *key, struct error *error)
{
    const char *variable = environment_value(KEY_VARIABLE);
    if (!path && variable)
        return parse_private_key(variable, "$" KEY_VARIABLE, key, error);
    auto_free char *prefix = NULL;
    if (!path && !key_default_prefix(&prefix, error))
        return false;
    auto_free char *file = path ? text_copy(path) : text_format("%s.key", prefix);
    auto_buffer struct buffer text = {0};
    if (!text_file_read(AT_FDCWD, file, KEY_FILE_MAX, &text, error))
        return fail_hint(error, "make a key with `hardtack keygen`, or name one with --key");
    bool parsed = parse_private_key(buffer_text(&text), file, key, error);
    if (text.data)
        explicit_bzero(text.data, text.size);
    return parsed;
}

void private_key_clear(struct private_key *key)
{
    explicit_bzero(key, sizeof *key);
}

static void part_sign(struct part *part, const struct private_key *key)
{
    auto_free char *statement = part_statement(part);
    uint8_t public_key[PUBLIC_KEY_SIZE];
    uint8_t signature[SIGNATURE_SIZE];
    char text[2 * SIGNATURE_SIZE + 1];
    ed25519_sha512_public_key(public_key, key->secret);
    ed25519_sha512_sign(public_key, key->secret, strlen(statement), (const uint8_t *)statement,
                        signature);
    hex_encode(signature, sizeof signature, text);
    pairs_set(&part->signatures, key->public_key.text, text);
}

bool bundle_sign(struct store *store, const struct private_key *key, struct bundle *bundle,
                 struct error *error)
{
    auto_index struct index index = {0};
    if (!index_load(store, NULL, &bundle->digest, &index, error))
        return false;
    for (size_t i = 0; i < index.part_count; i++) {
        struct part *part = &index.parts[i];
        if (part_is_held(store, &part->manifest.digest))
            part_sign(part, key);
        else
            progress_note("not signing the snapshot %s, which this store does not have",
                          digest_name(&part->manifest.digest).text);
    }

    auto_transaction struct transaction *transaction = NULL;
    struct bundle successor = {0};
    if (!transaction_begin(store, &transaction, error) ||
        !bundle_write_index(transaction, &index, &successor, error))
        return false;
    bundle_clear(bundle);
    *bundle = successor;
    return true;
}
