#include "builder/upstream/tool_settings.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/text_file.h"
#include "common/process/environment.h"
#include "common/process/subprocess.h"

#define SETTINGS_SIZE_MAX MIB
#define PIP_KEYS "@(index-url|extra-index-url|find-links|no-index|trusted-host|proxy|cert)"
/* npm's tokens are not among these: any step could read them. */
#define NPM_KEYS "@(registry|@*:registry|proxy|https-proxy|noproxy|cafile)"

/* `npm config list` leaves out an address with a password or a UUID, so npm's loader is asked. */
static const char npm_question[] =
    "const cli = require('fs').realpathSync(require('path').join(process.execPath, '../npm'));"
    "const Npm = require(require('path').join(cli, '../../lib/npm.js'));"
    "const {config} = Npm.config ? Npm : new Npm();"
    "config.load().then(() => { for (const key in config.list[0])"
    "  if (config.find(key) != 'default') console.log(`${key}=${config.get(key) || ''}`) })";

static void take(const char *keys, const char *pair, struct list *settings)
{
    auto_free char *key = text_copy_span(pair, strcspn(pair, "="));
    const char *value = strchr(pair, '=');
    if (value && value[1] && fnmatch(keys, key, FNM_EXTMATCH) == 0)
        pairs_set(settings, key, value + 1);
}

/* Variables come before files, and need no program to read them. */
static void take_variables(const char *keys, const char *prefix, struct list *settings)
{
    for (char **pair = environ; *pair; pair++) {
        if (strncasecmp(*pair, prefix, strlen(prefix)) != 0)
            continue;
        auto_free char *setting = text_copy(*pair + strlen(prefix));
        for (char *next = setting; *next && *next != '=' && *setting != '@'; next++)
            *next = (char)(*next == '_' ? '-' : tolower((unsigned char)*next));
        take(keys, setting, settings);
    }
}

/* The folder of a project would change the answer, and so would each of these settings of pip. */
static bool ask(const struct list *argv, struct buffer *report, struct error *error)
{
    auto_list struct list env = {0};
    list_add_each(&env, "PIP_QUIET=0", "PIP_USER=0", "PIP_GLOBAL=0", "PIP_SITE=0", NULL);
    return subprocess_run(
        &(struct subprocess){.argv = argv, .env = &env, .folder = "/", .output = report}, error);
}

/* A host needs neither program. But a file that speaks of an index must not be passed over. */
static bool do_without(const char *tool, const struct list *files, const char *sign,
                       struct error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        auto_buffer struct buffer text = {0};
        auto_error struct error fault = {0};
        text_file_read(AT_FDCWD, files->items[i], SETTINGS_SIZE_MAX, &text, &fault);
        if (fault.code != EILSEQ &&
            fnmatch(sign, buffer_text(&text), FNM_EXTMATCH | FNM_CASEFOLD) != 0)
            continue;
        error_add_context(error, "%s may name a private index, and the host's %s cannot read it",
                          files->items[i], tool);
        return fail_hint(error, "mend the file, put a working %s on PATH, or move the file away",
                         tool);
    }
    error_clear(error);
    return true;
}

/* Lines read SECTION.KEY='VALUE', with \n between the parts of a list. */
void pip_report_parse(const char *report, struct list *settings)
{
    auto_list struct list lines = {0};
    auto_free char *spaced = text_replace(report, "\\n", " ");
    list_add_split(&lines, spaced, "\n");
    for (const char *const *section = (const char *[]){"global.", "download.", "install.", NULL};
         *section; section++) {
        for (size_t i = 0; i < lines.count; i++) {
            const char *key = text_after(lines.items[i], *section);
            const char *value = key ? strchr(key, '=') : NULL;
            if (!value || strlen(value) < strlen("=''"))
                continue;
            auto_free char *pair = text_format("%.*s=%.*s", (int)(value - key), key,
                                               (int)(strlen(value) - strlen("=''")), value + 2);
            take(PIP_KEYS, pair, settings);
        }
    }
}

bool pip_settings_read(struct list *settings, struct error *error)
{
    const char *named = environment_value("PIP_CONFIG_FILE") ?: "";
    const char *home = environment_value("HOME") ?: "";
    auto_list struct list files = {0};
    list_add_each(&files, named, "/etc/pip.conf", NULL);
    list_add_format(&files, "%s/.pip/pip.conf", home);
    auto_list struct list folders = {0};
    list_add_split(&folders, environment_value("XDG_CONFIG_DIRS") ?: "/etc/xdg", ":");
    list_add(&folders, environment_value("XDG_CONFIG_HOME") ?: "");
    list_add_format(&folders, "%s/.config", home);
    for (size_t i = 0; i < folders.count; i++)
        list_add_format(&files, "%s/pip/pip.conf", folders.items[i]);

    auto_buffer struct buffer report = {0};
    struct list argv = {(char *[]){"pip3", "config", "list", NULL}, 3};
    if (!text_equal(named, "/dev/null") && !ask(&argv, &report, error) &&
        !do_without("pip3", &files, "*@(index|links)*", error))
        return false;
    pip_report_parse(buffer_text(&report), settings);
    take_variables(PIP_KEYS, "PIP_", settings);
    return true;
}

bool npm_settings_read(struct list *settings, struct error *error)
{
    const char *named =
        environment_value("npm_config_userconfig") ?: environment_value("NPM_CONFIG_USERCONFIG");
    auto_list struct list files = {0};
    list_add_each(&files, "/etc/npmrc", named, NULL);
    if (!named)
        list_add_format(&files, "%s/.npmrc", environment_value("HOME") ?: "");

    auto_buffer struct buffer report = {0};
    struct list argv = {(char *[]){"node", "-e", (char *)npm_question, NULL}, 3};
    if (!ask(&argv, &report, error) && !do_without("npm", &files, "*registry[ =]*", error))
        return false;
    auto_list struct list lines = {0};
    list_add_split(&lines, buffer_text(&report), "\n");
    for (size_t i = 0; i < lines.count; i++)
        take(NPM_KEYS, lines.items[i], settings);
    take_variables(NPM_KEYS, "npm_config_", settings);
    return true;
}
