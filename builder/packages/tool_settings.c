#include "builder/packages/tool_settings.h"

#include <ctype.h>

#include "builder/packages/fields.h"
#include "common/environment.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/text.h"

#define SETTINGS_SIZE_MAX MIB

const char *const pip_keys[PIP_KEY_COUNT] = {"index-url", "extra-index-url", "find-links", "proxy",
                                             "no-index",  "trusted-host",    "cert"};
static const char *const npm_keys[] = {"registry", "proxy", "https-proxy", "noproxy", "cafile"};

char *variable_of(const char *prefix, const char *key, int (*change_case)(int))
{
    char *name = text_format("%s%s", prefix, key);
    for (char *next = name; *next; next++)
        *next = *next == '-' ? '_' : (char)change_case((unsigned char)*next);
    return name;
}

static void read_settings_file(const char *folder, const char *name, struct list *pairs)
{
    if (!folder || !name)
        return;
    auto_free char *path = text_format("%s%s", folder, name);
    auto_buffer struct buffer text = {0};
    auto_error struct error ignored = {0};
    if (file_read(AT_FDCWD, path, SETTINGS_SIZE_MAX, &text, &ignored))
        settings_file_parse(buffer_text(&text), pairs);
}

static void read_variable(const char *prefix, const char *key, int (*change_case)(int),
                          struct list *pairs)
{
    auto_free char *name = variable_of(prefix, key, change_case);
    if (environment_value(name))
        pairs_set(pairs, key, environment_value(name));
}

/* In the tools' own order, where what comes later wins. */
void tool_settings_read(struct tool_settings *tools)
{
    const char *home = environment_value("HOME");
    if (!text_equal(environment_value("PIP_CONFIG_FILE"), "/dev/null")) {
        read_settings_file("/etc", "/pip.conf", &tools->pip);
        read_settings_file(home, "/.pip/pip.conf", &tools->pip);
        read_settings_file(home, "/.config/pip/pip.conf", &tools->pip);
        read_settings_file(environment_value("XDG_CONFIG_HOME"), "/pip/pip.conf", &tools->pip);
        read_settings_file("", environment_value("PIP_CONFIG_FILE"), &tools->pip);
    }
    for (size_t i = 0; i < COUNT_OF(pip_keys); i++)
        read_variable("PIP_", pip_keys[i], toupper, &tools->pip);

    read_settings_file("/etc", "/npmrc", &tools->npm);
    read_settings_file(home, "/.npmrc", &tools->npm);
    read_settings_file("", environment_value("NPM_CONFIG_USERCONFIG"), &tools->npm);
    for (size_t i = 0; i < COUNT_OF(npm_keys); i++) {
        read_variable("npm_config_", npm_keys[i], toupper, &tools->npm);
        read_variable("npm_config_", npm_keys[i], tolower, &tools->npm);
    }
}

void tool_settings_clear(struct tool_settings *tools)
{
    list_clear(&tools->pip);
    list_clear(&tools->npm);
}
