#include "builder/packages/host_network.h"

#include <ctype.h>
#include <string.h>

#include "builder/packages/distrust.h"
#include "builder/packages/mirrors.h"
#include "builder/packages/tool_settings.h"
#include "builder/packages/url.h"
#include "common/cleanup.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

static void note_url(struct host_network *network, const char *url)
{
    auto_free char *endpoint = url_endpoint(url);
    if (endpoint && !list_contains(&network->endpoints, endpoint))
        list_add(&network->endpoints, endpoint);
    if (text_starts_with(url, "https://"))
        list_add(&network->secure_urls, url);
    auto_free char *password = url_password(url);
    if (!password || list_contains(&network->secrets, password))
        return;
    list_add(&network->secrets, password);
    auto_free char *decoded = url_decode(password);
    if (*decoded && !text_equal(decoded, password))
        list_add(&network->secrets, decoded);
}

/* Some programs read only the lower-case names, and others only the upper-case. */
static void add_proxies(struct host_network *network)
{
    static const char *const names[] = {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy",
                                        "no_proxy"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        auto_free char *upper = variable_of("", names[i], toupper);
        const char *value = environment_value(names[i]) ?: environment_value(upper);
        if (!value)
            continue;
        pairs_set(&network->env, names[i], value);
        pairs_set(&network->env, upper, value);
        if (!text_equal(names[i], "no_proxy")) {
            note_url(network, value);
            pairs_set(&network->env, "NODE_USE_ENV_PROXY", "1");
        }
    }
}

static void add_pip(struct host_network *network, const struct list *pip)
{
    for (size_t i = 0; i < COUNT_OF(pip_keys); i++) {
        const char *key = pip_keys[i];
        if (!pairs_get(pip, key) || text_equal(key, "cert"))
            continue;
        auto_list struct list words = {0};
        auto_list struct list kept = {0};
        list_add_split(&words, pairs_get(pip, key), " \t\n");
        for (size_t j = 0; j < words.count; j++) {
            const char *word = words.items[j];
            const char *file = text_after(word, "file://");
            if (file || *word == '/') {
                auto_free char *path = file ? url_decode(file) : text_copy(word);
                list_add_format(&network->pip_folders, "%s=%s", key, path);
                continue;
            }
            list_add(&kept, word);
            if (strstr(word, "://") || text_equal(key, "proxy"))
                note_url(network, word);
        }
        auto_free char *name = variable_of("PIP_", key, toupper);
        auto_free char *value = list_join(&kept, " ");
        if (kept.count > 0)
            pairs_set(&network->env, name, value);
    }
}

/* Tokens stay on the host: any step could read them. */
static void add_npm(struct host_network *network, const struct list *npm)
{
    for (size_t i = 0; i < npm->count; i++) {
        auto_free char *key = text_copy_span(npm->items[i], strcspn(npm->items[i], "="));
        const char *value = pairs_get(npm, key);
        bool is_scoped = *key == '@' && text_ends_with(key, ":registry");
        bool is_url = is_scoped || text_equal(key, "registry") || text_equal(key, "proxy") ||
                      text_equal(key, "https-proxy");
        if (!(is_url && strstr(value, "://")) && !text_equal(key, "noproxy"))
            continue;
        auto_free char *name = is_scoped ? text_format("npm_config_%s", key)
                                         : variable_of("npm_config_", key, tolower);
        pairs_set(&network->env, name, value);
        if (is_url)
            note_url(network, value);
    }
}

static bool add_authorities(struct host_network *network, const struct tool_settings *tools,
                            struct error *error)
{
    static const char *const system_files[] = {"/etc/ssl/certs/ca-certificates.crt",
                                               "/etc/pki/tls/certs/ca-bundle.crt",
                                               "/etc/ssl/cert.pem"};
    const char *system = NULL;
    for (size_t i = 0; i < COUNT_OF(system_files) && !system; i++)
        system = access(system_files[i], R_OK) == 0 ? system_files[i] : NULL;
    const char *own = environment_value("HARDTACK_CA_FILE");
    const char *files[] = {own,
                           system,
                           environment_value("SSL_CERT_FILE"),
                           environment_value("CURL_CA_BUNDLE"),
                           environment_value("REQUESTS_CA_BUNDLE"),
                           environment_value("NODE_EXTRA_CA_CERTS"),
                           pairs_get(&tools->pip, "cert"),
                           pairs_get(&tools->npm, "cafile"),
                           pairs_get(apt_acquire_options(), "Acquire::https::CaInfo")};
    auto_list struct list seen = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!files[i] || list_contains(&seen, files[i]))
            continue;
        list_add(&seen, files[i]);
        auto_buffer struct buffer text = {0};
        if (file_read(AT_FDCWD, files[i], CERTIFICATES_SIZE_MAX, &text, error))
            certificates_extract(buffer_text(&text), &network->certificates);
        else if (files[i] == own)
            return fail_context(error, "HARDTACK_CA_FILE");
        error_clear(error);
    }
    static const char *const readers[] = {"SSL_CERT_FILE",      "CURL_CA_BUNDLE",
                                          "GIT_SSL_CAINFO",     "PIP_CERT",
                                          "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"};
    for (size_t i = 0; i < COUNT_OF(readers) && network->certificates.size > 0; i++)
        pairs_set(&network->env, readers[i], STEP_CERTIFICATES_PATH);
    return true;
}

static void add_apt(struct host_network *network)
{
    /* Only what is about the way to the archive, and names no file or program of the host. */
    static const char *const wanted[] = {
        "Acquire::http::Proxy=",   "Acquire::http::Proxy::",      "Acquire::https::Proxy=",
        "Acquire::https::Proxy::", "Acquire::Check-Valid-Until=", "Acquire::Check-Date=",
        "Acquire::ForceIPv4=",     "Acquire::Retries=",           "Acquire::http::Pipeline-Depth=",
    };
    const struct list *options = apt_acquire_options();
    for (size_t i = 0; i < options->count; i++) {
        const char *option = options->items[i];
        const char *equals = strchr(option, '=');
        for (size_t j = 0; j < COUNT_OF(wanted) && equals && !strchr(option, '"'); j++) {
            if (strncasecmp(option, wanted[j], strlen(wanted[j])) != 0)
                continue;
            buffer_add_format(&network->apt_settings, "%.*s \"%s\";\n", (int)(equals - option),
                              option, equals + 1);
            if (strstr(equals, "://"))
                note_url(network, equals + 1);
        }
    }
    if (network->certificates.size > 0)
        buffer_add_text(&network->apt_settings,
                        "Acquire::https::CaInfo \"" STEP_CERTIFICATES_PATH "\";\n");
    if (network->apt_settings.size > 0)
        pairs_set(&network->env, "APT_CONFIG", STEP_APT_SETTINGS_PATH);
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++)
        if (!text_equal(mirror_of(archive), archive_home(archive)))
            note_url(network, mirror_of(archive));
}

bool host_network_read(struct host_network *network, struct error *error)
{
    auto_tool_settings struct tool_settings tools = {0};
    tool_settings_read(&tools);
    if (!add_authorities(network, &tools, error))
        return false;
    add_proxies(network);
    add_pip(network, &tools.pip);
    add_npm(network, &tools.npm);
    add_apt(network);
    return true;
}

/* A value may hold several addresses, with blanks between them. */
static void add_without_credentials(struct buffer *result, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, " \n");
        auto_free char *word = text_copy_span(text, length);
        auto_free char *bare = url_without_credentials(word);
        text += length;
        buffer_add_format(result, "%s%.1s", bare, text);
        text += *text != '\0';
    }
}

void host_network_drop_credentials(struct host_network *network)
{
    for (size_t i = 0; i < network->env.count; i++) {
        auto_free char *pair = network->env.items[i];
        const char *value = strchr(pair, '=') + 1;
        struct buffer bare = {0};
        buffer_add(&bare, pair, (size_t)(value - pair));
        add_without_credentials(&bare, value);
        network->env.items[i] = buffer_take_text(&bare);
    }
    auto_free char *settings = buffer_take_text(&network->apt_settings);
    add_without_credentials(&network->apt_settings, settings);
}

void host_network_clear(struct host_network *network)
{
    list_clear(&network->env);
    buffer_clear(&network->certificates);
    buffer_clear(&network->apt_settings);
    list_clear(&network->endpoints);
    list_clear(&network->secrets);
    list_clear(&network->secure_urls);
    list_clear(&network->pip_folders);
}
