#include "bundle/registry/connection.h"

#include <pthread.h>
#include <string.h>

#include "bundle/registry/restriction.h"
#include "common/base/cleanup.h"
#include "common/base/loopback.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/text_file.h"
#include "common/process/environment.h"
#include "config.h"

#define IDLE_HANDLES_MAX 16
#define CONNECT_TIMEOUT_SECONDS 30L
/* A transfer that moves nothing for this long is given up, and tried again. */
#define STALL_SECONDS 120L
#define TRANSFER_BUFFER_SIZE (512L * 1024)
/* Distributions' whole sets of authorities are about 300 KiB. */
#define AUTHORITIES_SIZE_MAX (16 * MIB)

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static CURL *idle_handles[IDLE_HANDLES_MAX];
static size_t idle_count;

/* The first of two variables that is set and not empty. */
static const char *setting(const char *name, const char *other_name)
{
    return environment_value(name) ?: environment_value(other_name);
}

/* Docker's no_proxy takes *.NAME and NAME:PORT, and libcurl's does not. */
static char *proxy_exceptions(const struct url *url)
{
    const char *text = setting("no_proxy", "NO_PROXY");
    auto_list struct list given = {0};
    auto_list struct list plain = {0};
    list_add_split(&given, text ? text : "", ", ");
    if (list_contains(&given, "*"))
        return text_copy("*");
    auto_free char *port = text_format(":%s", url->port);
    for (size_t i = 0; i < given.count; i++) {
        const char *name = given.items[i] + (given.items[i][0] == '*');
        size_t length = strlen(name) - (text_ends_with(name, port) ? strlen(port) : 0);
        list_add_owned(&plain, text_copy_span(name, length));
    }
    return list_join(&plain, ",");
}

static bool set_proxy(CURL *handle, const struct url *url, const char *proxy, bool *has_proxy,
                      struct error *error)
{
    if (!proxy)
        proxy = url->secure ? setting("https_proxy", "HTTPS_PROXY")
                            : setting("http_proxy", "HTTP_PROXY");
    if (!proxy)
        proxy = setting("all_proxy", "ALL_PROXY");
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    if (!proxy || !proxy[0])
        return true;

    /* libcurl's own complaint would quote the password. */
    auto_free char *whole = text_format("%s%s", strstr(proxy, "://") ? "" : "http://", proxy);
    auto_free char *host = url_host(whole);
    /* A proxy on another machine would reach its own loopback, and would see what is sent. */
    if (host && (!host_is_loopback(url->host) || host_is_loopback(host))) {
        auto_free char *exceptions = proxy_exceptions(url);
        curl_easy_setopt(handle, CURLOPT_PROXY, proxy);
        curl_easy_setopt(handle, CURLOPT_NOPROXY, exceptions);
        *has_proxy = !text_equal(exceptions, "*");
    }
    if (host)
        return true;
    error_set(error, ERROR_FAILURE, "the proxy setting is not a URL");
    return fail_hint(error, "write it as http://[USER:PASSWORD@]HOST:PORT, with the password "
                            "percent-encoded");
}

static bool add_authorities(const char *path, struct buffer *authorities, struct error *error)
{
    if (!path)
        return true;
    size_t before = authorities->size;
    if (!text_file_read(AT_FDCWD, path, AUTHORITIES_SIZE_MAX, authorities, error))
        return fail_context(error, "loading certificate authorities");
    if (!strstr(buffer_text(authorities) + before, "CERTIFICATE-----"))
        return fail(error, "%s holds no certificate in PEM form", path);
    buffer_add_text(authorities, "\n");
    return true;
}

/* Docker's and Podman's layout: authorities in *.crt, and a client's pair in *.cert and *.key. */
static bool use_host_folder(CURL *handle, const char *parent, const struct url *url,
                            struct buffer *authorities, struct error *error)
{
    auto_free char *folder = text_equal(url->port, "443")
                                 ? text_format("%s/certs.d/%s", parent, url->host)
                                 : text_format("%s/certs.d/%s:%s", parent, url->host, url->port);
    auto_list struct list names = {0};
    if (access(folder, R_OK | X_OK) < 0)
        return true;
    if (!folder_list(AT_FDCWD, folder, &names, error))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        auto_free char *path = text_format("%s/%s", folder, names.items[i]);
        if (text_ends_with(path, ".crt") && !add_authorities(path, authorities, error))
            return false;
        if (text_ends_with(path, ".cert") && !restriction_get()->anonymous) {
            auto_free char *key = text_format("%.*skey", (int)(strlen(path) - 4), path);
            curl_easy_setopt(handle, CURLOPT_SSLCERT, path);
            curl_easy_setopt(handle, CURLOPT_SSLKEY, key);
        }
    }
    return true;
}

static bool read_private_authorities(CURL *handle, const struct url *url, const char *ca_file,
                                     struct buffer *authorities, struct error *error)
{
    auto_list struct list parents = {0};
    list_add_each(&parents, "/etc/docker", "/etc/containers", NULL);
    if (environment_value("HOME")) {
        list_add_format(&parents, "%s/.docker", getenv("HOME"));
        list_add_format(&parents, "%s/.config/containers", getenv("HOME"));
    }
    for (size_t i = 0; i < parents.count; i++) {
        if (!use_host_folder(handle, parents.items[i], url, authorities, error))
            return false;
    }
    return add_authorities(ca_file, authorities, error) &&
           add_authorities(environment_value("HARDTACK_CA_FILE"), authorities, error);
}

static bool set_trust(CURL *handle, const struct url *url, const char *ca_file, struct error *error)
{
    const char *folder = environment_value("SSL_CERT_DIR");
    const char *system = setting("SSL_CERT_FILE", "CURL_CA_BUNDLE");
    if (folder) {
        curl_easy_setopt(handle, CURLOPT_CAPATH, folder);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAPATH, folder);
    }
    if (system) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, system);
        curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, system);
    }
    auto_buffer struct buffer authorities = {0};
    if (url->secure && !read_private_authorities(handle, url, ca_file, &authorities, error))
        return false;
    if (authorities.size == 0)
        return true;

    /* A blob takes the place of the system's file, so it must hold that too. */
    if (!system)
        curl_easy_getinfo(handle, CURLINFO_CAINFO, &system);
    if (system && access(system, R_OK) == 0 && !add_authorities(system, &authorities, error))
        return false;
    struct curl_blob blob = {authorities.data, authorities.size, CURL_BLOB_COPY};
    curl_easy_setopt(handle, CURLOPT_CAINFO_BLOB, &blob);
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO_BLOB, &blob);
    return true;
}

/* Open connections must not reach the programs that a build starts. */
static int close_on_exec(void *context, curl_socket_t socket, curlsocktype purpose)
{
    (void)context;
    (void)purpose;
    return fcntl(socket, F_SETFD, FD_CLOEXEC) < 0 ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

/* A name can lead elsewhere by the time that libcurl looks it up. */
static curl_socket_t open_if_public(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)context;
    (void)purpose;
    if (!restriction_get()->is_public(&to->addr))
        return CURL_SOCKET_BAD;
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

bool connection_take(const struct url *url, const struct route *route, CURL **handle,
                     struct error *error)
{
    bool is_restricted = !route->to_mirror && restriction_get()->is_public;
    if (is_restricted && !restriction_check(url, error))
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    pthread_mutex_lock(&pool_lock);
    *handle = idle_count > 0 ? idle_handles[--idle_count] : curl_easy_init();
    pthread_mutex_unlock(&pool_lock);
    if (!*handle)
        return fail(error, "cannot start libcurl");

    curl_easy_setopt(*handle, CURLOPT_URL, url->text);
    curl_easy_setopt(*handle, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(*handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(*handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(*handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(*handle, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    curl_easy_setopt(*handle, CURLOPT_BUFFERSIZE, TRANSFER_BUFFER_SIZE);
    curl_easy_setopt(*handle, CURLOPT_UPLOAD_BUFFERSIZE, TRANSFER_BUFFER_SIZE);
    curl_easy_setopt(*handle, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    bool has_proxy = false;
    if (!set_proxy(*handle, url, route->proxy, &has_proxy, error))
        return false;
    if (is_restricted && !has_proxy)
        curl_easy_setopt(*handle, CURLOPT_OPENSOCKETFUNCTION, open_if_public);
    return set_trust(*handle, url, route->ca_file, error);
}

void connection_return(CURL **handle)
{
    if (!*handle)
        return;
    curl_easy_reset(*handle);
    pthread_mutex_lock(&pool_lock);
    if (idle_count < IDLE_HANDLES_MAX)
        idle_handles[idle_count++] = take_pointer(*handle);
    pthread_mutex_unlock(&pool_lock);
    curl_easy_cleanup(take_pointer(*handle));
}

char *connection_find_issuer(const struct url *url, const struct route *route)
{
    CURL *handle = NULL;
    auto_error struct error ignored = {0};
    struct curl_certinfo *chain = NULL;
    if (connection_take(url, route, &handle, &ignored)) {
        curl_easy_setopt(handle, CURLOPT_CONNECT_ONLY, 1L);
        curl_easy_setopt(handle, CURLOPT_CERTINFO, 1L);
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
        if (curl_easy_perform(handle) == CURLE_OK)
            curl_easy_getinfo(handle, CURLINFO_CERTINFO, &chain);
    }
    char *issuer = NULL;
    if (chain && chain->num_of_certs > 0) {
        const struct curl_slist *field = chain->certinfo[chain->num_of_certs - 1];
        for (; field && !issuer; field = field->next)
            issuer = text_copy(text_after(field->data, "Issuer:"));
    }
    /* An unverified connection never joins the pool. */
    curl_easy_cleanup(handle);
    return issuer;
}
