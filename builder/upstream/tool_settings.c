#include "builder/upstream/tool_settings.h"

#include <string.h>

#include "builder/upstream/tool.h"
#include "common/base/text.h"
#include "common/process/environment.h"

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
            setting_take(PIP_KEYS, pair, settings);
        }
    }
}

static void npm_report_parse(const char *report, struct list *settings)
{
    auto_list struct list lines = {0};
    list_add_split(&lines, report, "\n");
    for (size_t i = 0; i < lines.count; i++)
        setting_take(NPM_KEYS, lines.items[i], settings);
}

static void tool_clear(struct tool *tool)
{
    list_clear(&tool->files);
}

bool pip_settings_read(struct store *store, struct list *settings, struct error *error)
{
    CLEANUP(tool_clear)
    struct tool pip = {
        .name = "pip3",
        .keys = PIP_KEYS,
        .prefix = "PIP_",
        .index_sign = "*@(index|links)*",
        .own_files = "{.,versions/*,installs/*/*}/pip.conf",
        .question = {(char *[]){"pip3", "config", "list", NULL}, 3},
        .parse = pip_report_parse,
    };
    const char *named = environment_value("PIP_CONFIG_FILE") ?: "";
    const char *home = environment_value("HOME") ?: "";
    list_add_each(&pip.files, named, "/etc/pip.conf", NULL);
    list_add_format(&pip.files, "%s/.pip/pip.conf", home);
    auto_list struct list folders = {0};
    list_add_split(&folders, environment_value("XDG_CONFIG_DIRS") ?: "/etc/xdg", ":");
    list_add(&folders, environment_value("XDG_CONFIG_HOME") ?: "");
    list_add_format(&folders, "%s/.config", home);
    for (size_t i = 0; i < folders.count; i++)
        list_add_format(&pip.files, "%s/pip/pip.conf", folders.items[i]);
    if (!text_equal(named, "/dev/null") && !tool_ask(store, &pip, settings, error))
        return false;
    settings_take_variables(pip.keys, pip.prefix, settings);
    return true;
}

bool npm_settings_read(struct store *store, struct list *settings, struct error *error)
{
    CLEANUP(tool_clear)
    struct tool npm = {
        .name = "npm",
        .keys = NPM_KEYS,
        .prefix = "npm_config_",
        .index_sign = "*registry[ =]*",
        .own_files = "{.,versions/*,installs/*/*}/etc/npmrc",
        .question = {(char *[]){"node", "-e", (char *)npm_question, NULL}, 3},
        .parse = npm_report_parse,
    };
    auto_list struct list places = {0};
    settings_take_variables("@(userconfig|globalconfig|prefix)", npm.prefix, &places);
    list_add_each(&npm.files, pairs_get(&places, "globalconfig") ?: "/etc/npmrc",
                  pairs_get(&places, "userconfig"), NULL);
    if (!pairs_get(&places, "userconfig"))
        list_add_format(&npm.files, "%s/.npmrc", environment_value("HOME") ?: "");
    list_add_format(&npm.files, "%s/etc/npmrc", pairs_get(&places, "prefix") ?: environment_value("PREFIX") ?: "");
    if (!tool_ask(store, &npm, settings, error))
        return false;
    settings_take_variables(npm.keys, npm.prefix, settings);
    return true;
}
