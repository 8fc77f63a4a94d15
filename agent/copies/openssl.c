/*
 * Has OpenSSL 3 draw from the kernel, through provider.c. None of its own generators can be told to
 * reseed at each draw. The image's files stay as they are: OPENSSL_CONF names a configuration that
 * includes the image's own and adds to it.
 */
#include <string.h>
#include <sys/stat.h>

#include "agent/copies/parts.h"
#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"

#define FOLDER "/dev/.openssl"
#define CONFIGURATION FOLDER "/openssl.cnf"

__asm__(".pushsection .rodata\n"
        "provider_start: .incbin \"hardtack-provider.so\"\n"
        "provider_end:\n"
        ".popsection");
extern const char provider_start[], provider_end[];

static const char *const image_configurations[] = {"/etc/pki/tls/openssl.cnf",
                                                   "/etc/ssl/openssl.cnf"};

/* Versions before 3 fail on providers. They ignore the pragma, and so include the empty file. */
#define CONFIGURATION_TEXT                                                                         \
    "openssl_conf = openssl_init\n"                                                                \
    "nodejs_conf = nodejs_init\n"                                                                  \
    ".include = %s\n"                                                                              \
    "[default]\n"                                                                                  \
    "random = empty\n"                                                                             \
    ".pragma = dollarid:on\n"                                                                      \
    ".include = " FOLDER "/$random\n"                                                              \
    "[openssl_init]\n"                                                                             \
    "[nodejs_init]\n"

static const char additions[] = "[openssl_init]\n"
                                "providers.hardtack = hardtack_providers\n"
                                "random.hardtack = hardtack_random\n"
                                "[nodejs_init]\n"
                                "providers.hardtack = hardtack_providers\n"
                                "random.hardtack = hardtack_random\n"
                                "[hardtack_providers]\n"
                                "default = hardtack_default\n"
                                "hardtack = hardtack_provider\n"
                                "[hardtack_default]\n"
                                "activate = 1\n"
                                "[hardtack_provider]\n"
                                "module = " FOLDER "/provider.so\n"
                                "soft_load = 1\n"
                                "activate = 1\n"
                                "[hardtack_random]\n"
                                "properties = ?provider=hardtack\n";

static bool put(const char *path, const char *data, size_t size, struct error *error)
{
    return file_replace(AT_FDCWD, path, data, size, 0644, error);
}

bool openssl_prepare(struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(image_configurations); i++) {
        if (access(image_configurations[i], F_OK) < 0)
            continue;
        auto_free char *text = text_format(CONFIGURATION_TEXT, image_configurations[i]);
        return folder_make(AT_FDCWD, FOLDER, 0755, error) &&
               put(FOLDER "/provider.so", provider_start,
                   (uintptr_t)provider_end - (uintptr_t)provider_start, error) &&
               put(FOLDER "/$random", additions, strlen(additions), error) &&
               put(FOLDER "/empty", "", 0, error) && put(CONFIGURATION, text, strlen(text), error);
    }
    return true;
}

void openssl_add_variable(struct list *env)
{
    if (!pairs_get(env, "OPENSSL_CONF") && access(CONFIGURATION, F_OK) == 0)
        pairs_set(env, "OPENSSL_CONF", CONFIGURATION);
}

void copies_uncover(void)
{
    unlink(CONFIGURATION);
}
