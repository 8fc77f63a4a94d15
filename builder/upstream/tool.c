#include "builder/upstream/tool.h"

#include <ctype.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "bundle/store/cache.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/text_file.h"
#include "common/process/subprocess.h"

#define SETTINGS_SIZE_MAX MIB
#define AREA_ANSWERS "local-settings"

void setting_take(const char *keys, const char *pair, struct list *settings)
{
    auto_free char *key = text_copy_span(pair, strcspn(pair, "="));
    const char *value = strchr(pair, '=');
    if (value && value[1] && fnmatch(keys, key, FNM_EXTMATCH) == 0)
        pairs_set(settings, key, value + 1);
}

void settings_take_variables(const char *keys, const char *prefix, struct list *settings)
{
    for (char **pair = environ; *pair; pair++) {
        if (strncasecmp(*pair, prefix, strlen(prefix)) != 0)
            continue;
        auto_free char *setting = text_copy(*pair + strlen(prefix));
        for (char *next = setting; *next && *next != '=' && *setting != '@'; next++)
            *next = (char)(*next == '_' ? '-' : tolower((unsigned char)*next));
        setting_take(keys, setting, settings);
    }
}

/* What the program's answer rests on, as far as that shows without running it. */
struct basis {
    struct digest key;
    bool is_whole;          /* false if a variable, a further file or a shim may have a say */
    const char *index_file; /* one that may name an index, or NULL */
};

static struct basis find_basis(struct tool *tool)
{
    auto_free char *program = program_find(tool->question.items[0]);
    auto_free char *folder = path_parent(program ?: "");
    auto_free char *pattern = text_format("%s/../%s", folder, tool->own_files);
    CLEANUP(globfree) glob_t own = {0};
    if (program && glob(pattern, GLOB_BRACE, NULL, &own) == 0)
        list_extend(&tool->files, &(struct list){own.gl_pathv, own.gl_pathc});

    auto_hasher struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, program);
    auto_list struct list variables = {0};
    settings_take_variables(tool->keys, tool->prefix, &variables);
    for (size_t i = 0; i < variables.count; i++)
        hasher_add(hasher, variables.items[i], strcspn(variables.items[i], "=") + 1);

    struct basis basis = {.is_whole = own.gl_pathc == 0 || !text_ends_with(folder, "/shims")};
    for (size_t i = 0; i < tool->files.count; i++) {
        const char *file = tool->files.items[i];
        struct stat status = {0};
        stat(file, &status);
        hasher_add_text(hasher, file);
        hasher_add_number(hasher, status.st_ino);
        hasher_add(hasher, &status.st_ctim, sizeof status.st_ctim);
        auto_buffer struct buffer text = {0};
        auto_error struct error fault = {0};
        text_file_read(AT_FDCWD, file, SETTINGS_SIZE_MAX, &text, &fault);
        if (fault.code == EILSEQ ||
            fnmatch(tool->index_sign, buffer_text(&text), FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            basis.index_file = basis.index_file ?: file;
        /* A second write within one tick of the clock would leave the time as it is. */
        if (status.st_ctime + 1 >= time(NULL) ||
            fnmatch("*@(${|prefix|globalconfig)*", buffer_text(&text), FNM_EXTMATCH) == 0)
            basis.is_whole = false;
    }
    basis.key = hasher_finish(hasher);
    return basis;
}

/* A proxy may be written with no scheme, so any @ counts. */
static bool has_secret(const struct list *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        if (strchr(strchr(settings->items[i], '='), '@'))
            return true;
    return false;
}

bool tool_ask(struct store *store, struct tool *tool, struct list *settings, struct error *error)
{
    struct basis basis = find_basis(tool);
    bool may_keep = store && basis.is_whole;
    auto_buffer struct buffer report = {0};
    if (may_keep && !cache_read(store, AREA_ANSWERS, &basis.key, SETTINGS_SIZE_MAX, &report, error))
        return false;
    list_add_split(settings, buffer_text(&report), "\n");
    if (report.size > 0)
        return true;

    /* The folder of a project would change the answer, and so would these settings of pip. */
    auto_list struct list env = {0};
    list_add_each(&env, "PIP_QUIET=0", "PIP_USER=0", "PIP_GLOBAL=0", "PIP_SITE=0", NULL);
    struct subprocess run = {
        .argv = &tool->question, .env = &env, .folder = "/", .output = &report};
    if (subprocess_run(&run, error)) {
        tool->parse(buffer_text(&report), settings);
        auto_free char *lines = list_join(settings, "\n");
        auto_free char *answer = text_format("%s\n", lines);
        return !may_keep || has_secret(settings) ||
               cache_write(store, AREA_ANSWERS, &basis.key, answer, strlen(answer), error);
    }
    /* A host needs neither program. But a file that speaks of an index must not be passed over. */
    if (!basis.index_file) {
        error_clear(error);
        return true;
    }
    error_add_context(error, "%s may name a private index, and the host's %s cannot read it",
                      basis.index_file, tool->name);
    return fail_hint(error, "mend the file, put a working %s on PATH, or move the file away",
                     tool->name);
}
