#include "builder/upstream/mirrors.h"

#include <pthread.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/userinfo.h"
#include "common/files/file.h"
#include "common/files/text_file.h"
#include "common/files/url.h"
#include "common/process/environment.h"
#include "common/process/subprocess.h"

#define SETTINGS_SIZE_MAX MIB
#define APT_DUMP                                                                                   \
    "apt-config dump --no-empty Acquire::Check-Valid-Until Acquire::Check-Date "                   \
    "Acquire::ForceIPv4 Acquire::Retries Acquire::http::Pipeline-Depth "
#define BOOTSTRAPPER "/usr/bin/mmdebstrap"

const struct archive_facts archives[ARCHIVE_COUNT] = {
    {"debian", "HARDTACK_DEBIAN_MIRROR", ".debian.org", "http://ftp.debian.org/debian"},
    {"debian-security", "HARDTACK_DEBIAN_SECURITY_MIRROR", ".debian.org",
     "http://security.debian.org/debian-security"},
    {"ubuntu", "HARDTACK_UBUNTU_MIRROR", ".ubuntu.com", "http://archive.ubuntu.com/ubuntu"},
    {"alpine", "HARDTACK_ALPINE_MIRROR", ".alpinelinux.org",
     "https://dl-cdn.alpinelinux.org/alpine"},
};

static struct upstream host;
static pthread_once_t host_is_read = PTHREAD_ONCE_INIT;

/* A host without apt simply has no such settings. */
static char *ask_apt(const char *command)
{
    auto_list struct list argv = {0};
    list_add_split(&argv, command, " ");
    auto_buffer struct buffer output = {0};
    auto_error struct error ignored = {0};
    subprocess_run(&(struct subprocess){.argv = &argv, .output = &output}, &ignored);
    return buffer_take_text(&output);
}

/* Other vendors name their suites after the release too, but have no -updates beside them. */
char *mirror_choose(const char *targets, const char *ending)
{
    auto_list struct list words = {0};
    list_add_split(&words, targets, " \t\n");
    for (size_t i = 0; i + 1 < words.count; i += 2) {
        if (!text_equal(strchr(words.items[i], '-'), ending))
            continue;
        /* Cloud images name a file that lists their mirrors, best first. */
        path_drop_end_slashes(words.items[i + 1]);
        const char *url = words.items[i + 1];
        const char *file = text_after(url, "mirror+file:");
        auto_buffer struct buffer list = {0};
        auto_error struct error ignored = {0};
        buffer_add_text(&list, "\n");
        if (file && text_file_read(AT_FDCWD, file, SETTINGS_SIZE_MAX, &list, &ignored))
            url = strstr(list.data, "\nhttp") ? strstr(list.data, "\nhttp") + 1 : "";
        if (text_starts_with(url, "http"))
            return text_copy_span(url, strcspn(url, " \t\n"));
    }
    return NULL;
}

/* The length of a public address of the archive if the text starts with one, or 0. */
static size_t home_length(const char *text, enum archive archive)
{
    const char *name = text_after(text, "http://");
    if (!name && !(name = text_after(text, "https://")))
        return 0;
    auto_free char *server = text_copy_span(name, strcspn(name, "/ \t\r\n@"));
    const char *path = text_after(name + strlen(server), "/");
    const char *rest = path ? text_after(path, archives[archive].name) : NULL;
    bool ends = rest && strchr("/ \t\r\n'", *rest);
    return ends && text_ends_with(server, archives[archive].domain) ? (size_t)(rest - text) : 0;
}

/* Debian's images get the address that its own bootstrapper would give them, which is a script. */
static void find_homes(void)
{
    auto_buffer struct buffer script = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, BOOTSTRAPPER, SETTINGS_SIZE_MAX, &script, &ignored);
    const char *url = buffer_text(&script);
    while ((url = strstr(url, "= 'http")) && home_length(url += strlen("= '"), ARCHIVE_DEBIAN) == 0)
        continue;
    if (url) {
        host.homes[ARCHIVE_DEBIAN] = text_copy_span(url, home_length(url, ARCHIVE_DEBIAN));
        host.homes[ARCHIVE_DEBIAN_SECURITY] =
            text_format("%s-security", host.homes[ARCHIVE_DEBIAN]);
    }
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++) {
        if (!host.homes[archive])
            host.homes[archive] = text_copy(archives[archive].last_resort);
    }
}

void os_release_parse(const char *text, struct list *pairs)
{
    auto_free char *less_quoted = text_replace(text, "\"", "");
    auto_free char *unquoted = text_replace(less_quoted, "'", "");
    list_add_split(pairs, unquoted, "\r\n");
}

static void read_host(void)
{
    find_homes();
    auto_buffer struct buffer release = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, "/etc/os-release", SETTINGS_SIZE_MAX, &release, &ignored);
    os_release_parse(buffer_text(&release), &host.release);

    host.apt_for_steps = ask_apt(APT_DUMP "Acquire::http::Proxy Acquire::https::Proxy");
    host.apt_for_host = ask_apt(APT_DUMP "Acquire::http Acquire::https");
    auto_free char *pairs = text_replace(host.apt_for_host, " \"", "=");
    list_add_split(&host.options, pairs, "\"\n");

    /* With no lists and no status to load, apt answers at once. */
    auto_free char *targets =
        ask_apt("apt-get indextargets --no-release-info --format $(RELEASE)\t$(REPO_URI) "
                "-o Dir::State::status=/dev/null -o Dir::State::lists=/nonexistent "
                "-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=");
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++) {
        bool security = archive == ARCHIVE_DEBIAN_SECURITY;
        const char *own = security ? "debian" : archives[archive].name;
        char *url = text_copy(environment_value(archives[archive].variable));
        if (!url && text_equal(pairs_get(&host.release, "ID"), own))
            url = mirror_choose(targets, security ? "-security" : "-updates");
        host.mirrors[archive] = url ? url : text_copy(host.homes[archive]);
        path_drop_end_slashes(host.mirrors[archive]);
    }
}

const struct upstream *upstream(void)
{
    pthread_once(&host_is_read, read_host);
    return &host;
}

const char *apt_setting(const char *name)
{
    const struct list *options = &upstream()->options;
    auto_free char *start = text_format("%s=", name);
    for (size_t i = 0; i < options->count; i++)
        if (strncasecmp(options->items[i], start, strlen(start)) == 0)
            return options->items[i] + strlen(start);
    return NULL;
}

const char *apt_proxy_for(const char *url)
{
    auto_free char *name = url_host(url);
    const char *proxy = NULL;
    for (int secure = text_starts_with(url, "https:"); secure >= 0 && !proxy; secure--) {
        const char *general = secure ? "Acquire::https::Proxy" : "Acquire::http::Proxy";
        auto_free char *own = text_format("%s::%s", general, name ? name : "");
        proxy = apt_setting(own) ?: apt_setting(general);
    }
    return text_equal(proxy, "DIRECT") || text_equal(proxy, "false") ? "" : proxy;
}

char *mirror_source_of(const char *url)
{
    char *source = userinfo_remove(url);
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++) {
        auto_free char *mirror = userinfo_remove(upstream()->mirrors[archive]);
        const char *rest = text_after(source, mirror);
        if (rest && text_starts_with(rest, "/pool/")) {
            char *short_source = text_format("%s:%s", archives[archive].name, rest + 1);
            free(source);
            return short_source;
        }
    }
    return source;
}

char *mirror_url_of(const char *source, enum archive *archive)
{
    for (*archive = 0; *archive < ARCHIVE_COUNT; ++*archive) {
        const char *rest = text_after(source, archives[*archive].name);
        if (rest && *rest == ':')
            return text_format("%s/%s", upstream()->mirrors[*archive], rest + 1);
    }
    return NULL;
}

char *mirror_rewrite(const char *text)
{
    auto_buffer struct buffer result = {0};
    while (*text) {
        size_t length = 0;
        for (enum archive archive = 0; archive < ARCHIVE_COUNT && length == 0; archive++)
            if ((length = home_length(text, archive)) > 0)
                buffer_add_text(&result, upstream()->mirrors[archive]);
        if (length == 0)
            buffer_add(&result, text, ++length);
        text += length;
    }
    return buffer_take_text(&result);
}
