#include "builder/packages/mirrors.h"

#include <pthread.h>
#include <string.h>

#include "builder/packages/fields.h"
#include "builder/packages/url.h"
#include "common/cleanup.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/subprocess.h"
#include "common/text.h"

#define SETTINGS_SIZE_MAX MIB
#define BOOTSTRAPPER "/usr/bin/mmdebstrap"

const struct archive_facts archives[ARCHIVE_COUNT] = {
    {"debian", "HARDTACK_DEBIAN_MIRROR", ".debian.org", "http://ftp.debian.org/debian"},
    {"debian-security", "HARDTACK_DEBIAN_SECURITY_MIRROR", ".debian.org",
     "http://security.debian.org/debian-security"},
    {"ubuntu", "HARDTACK_UBUNTU_MIRROR", ".ubuntu.com", "http://archive.ubuntu.com/ubuntu"},
    {"alpine", "HARDTACK_ALPINE_MIRROR", ".alpinelinux.org",
     "https://dl-cdn.alpinelinux.org/alpine"},
};

static struct {
    char *homes[ARCHIVE_COUNT];
    char *mirrors[ARCHIVE_COUNT];
    struct list options;
    struct list release; /* /etc/os-release */
} host;
static pthread_once_t host_is_read = PTHREAD_ONCE_INIT;

/* A host without apt simply has no such settings. */
static char *ask_apt(const char *const *words)
{
    auto_list struct list argv = {0};
    for (; *words; words++)
        list_add(&argv, *words);
    auto_buffer struct buffer output = {0};
    auto_error struct error ignored = {0};
    subprocess_run(&(struct subprocess){.argv = &argv, .output = &output}, &ignored);
    return buffer_take_text(&output);
}

static char *without_last_slashes(char *url)
{
    for (size_t length = strlen(url); length > 0 && url[length - 1] == '/'; length--)
        url[length - 1] = '\0';
    return url;
}

/* Other vendors name their suites after the codename too, but have no -updates beside them. */
static int rank_target(const struct list *words, const char *codename, bool security)
{
    if (words->count != 3 || !text_equal(words->items[2], "main"))
        return 0;
    const char *suite = words->items[1];
    const char *aliases[] = {codename, "stable", "oldstable", "testing", "unstable", "sid"};
    for (size_t i = 0; i < COUNT_OF(aliases); i++) {
        const char *rest = text_after(suite, aliases[i]);
        if (text_equal(rest, security ? "-security" : "-updates"))
            return 3;
        if (security || !text_equal(rest, ""))
            continue;
        const char *folder = path_name(without_last_slashes(words->items[0]));
        if (text_equal(folder, "debian") || text_equal(folder, "ubuntu"))
            return i == 0 ? 2 : 1;
    }
    return 0;
}

/* Cloud images name a file that lists their mirrors, best first. */
static char *first_of_mirror_list(const char *path)
{
    auto_buffer struct buffer text = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, path, SETTINGS_SIZE_MAX, &text, &ignored);
    auto_list struct list lines = {0};
    list_add_split(&lines, buffer_text(&text), "\r\n");
    for (size_t i = 0; i < lines.count; i++)
        if (text_starts_with(lines.items[i], "http"))
            return text_copy_span(lines.items[i], strcspn(lines.items[i], " \t"));
    return NULL;
}

char *mirror_choose(const char *targets, const char *codename, bool security)
{
    auto_list struct list lines = {0};
    list_add_split(&lines, targets, "\n");
    char *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < lines.count; i++) {
        auto_list struct list words = {0};
        list_add_split(&words, lines.items[i], " ");
        int rank = rank_target(&words, codename, security);
        if (rank <= best_rank)
            continue;
        char *url = without_last_slashes(words.items[0]);
        const char *list = text_after(url, "mirror+file:");
        char *found = list                            ? first_of_mirror_list(list)
                      : text_starts_with(url, "http") ? text_copy(url)
                                                      : NULL;
        if (found) {
            free(best);
            best = found;
            best_rank = rank;
        }
    }
    return best;
}

static const char *codename_if(const char *distribution)
{
    bool matches = text_equal(pairs_get(&host.release, "ID"), distribution);
    return matches ? pairs_get(&host.release, "VERSION_CODENAME") : NULL;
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

static void read_host(void)
{
    find_homes();
    auto_buffer struct buffer release = {0};
    auto_error struct error ignored = {0};
    file_read(AT_FDCWD, "/etc/os-release", SETTINGS_SIZE_MAX, &release, &ignored);
    settings_file_parse(buffer_text(&release), &host.release);

    auto_free char *options = ask_apt((const char *[]){"apt-config", "dump", "--no-empty",
                                                       "--format", "%f=%v%n", "Acquire", NULL});
    list_add_split(&host.options, options, "\n");

    /* With no lists and no status to load, apt answers at once. */
    auto_free char *targets = ask_apt(
        (const char *[]){"apt-get", "indextargets", "--no-release-info", "--format",
                         "$(REPO_URI) $(RELEASE) $(COMPONENT)", "Identifier: Packages", "-o",
                         "Dir::State::status=/dev/null", "-o", "Dir::State::lists=/nonexistent",
                         "-o", "Dir::Cache::pkgcache=", "-o", "Dir::Cache::srcpkgcache=", NULL});
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++) {
        bool security = archive == ARCHIVE_DEBIAN_SECURITY;
        const char *codename = codename_if(security ? "debian" : archives[archive].name);
        const char *given = environment_value(archives[archive].variable);
        char *url = given      ? text_copy(given)
                    : codename ? mirror_choose(targets, codename, security)
                               : NULL;
        host.mirrors[archive] = without_last_slashes(url ? url : text_copy(host.homes[archive]));
    }
}

const char *archive_home(enum archive archive)
{
    pthread_once(&host_is_read, read_host);
    return host.homes[archive];
}

const char *mirror_of(enum archive archive)
{
    pthread_once(&host_is_read, read_host);
    return host.mirrors[archive];
}

const struct list *apt_acquire_options(void)
{
    pthread_once(&host_is_read, read_host);
    return &host.options;
}

const char *host_codename(const char *distribution)
{
    pthread_once(&host_is_read, read_host);
    return codename_if(distribution);
}

const char *apt_proxy_for(const char *url)
{
    auto_free char *name = url_host(url);
    auto_list struct list keys = {0};
    if (name && text_starts_with(url, "https:")) {
        list_add_format(&keys, "Acquire::https::Proxy::%s=", name);
        list_add(&keys, "Acquire::https::Proxy=");
    }
    list_add_format(&keys, "Acquire::http::Proxy::%s=", name ? name : "");
    list_add(&keys, "Acquire::http::Proxy=");

    const struct list *options = apt_acquire_options();
    for (size_t i = 0; i < keys.count; i++) {
        size_t length = strlen(keys.items[i]);
        for (size_t j = 0; j < options->count; j++) {
            if (strncasecmp(options->items[j], keys.items[i], length) != 0)
                continue;
            const char *proxy = options->items[j] + length;
            return text_equal(proxy, "DIRECT") || text_equal(proxy, "false") ? "" : proxy;
        }
    }
    return NULL;
}

char *mirror_source_of(const char *url)
{
    char *source = url_without_credentials(url);
    for (enum archive archive = 0; archive < ARCHIVE_COUNT; archive++) {
        auto_free char *mirror = url_without_credentials(mirror_of(archive));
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
            return text_format("%s/%s", mirror_of(*archive), rest + 1);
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
                buffer_add_text(&result, mirror_of(archive));
        if (length == 0)
            buffer_add(&result, text, ++length);
        text += length;
    }
    return buffer_take_text(&result);
}
