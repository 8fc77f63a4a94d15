#include "server/envd/process/login.h"

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/process/spawn.h"

/* It shares the command's first line, so that line numbers stay, and shows in `ps`. */
#define HOOK "eval \"${HARDTACK_LOGIN-}\""
#define BEFORE_COMMAND HOOK "; "

/* What the profiles have added stays, before or behind as they put it. No program is started. */
static const char script[] =
    "hardtack_login() {\n"
    "  local rest=$PATH: folder before= after= passed=\n"
    "  [[ :$rest != *:\"$HARDTACK_PATH\":* ]] || return 0\n"
    "  while [[ $rest ]]; do\n"
    "    folder=${rest%%:*} rest=${rest#*:}\n"
    "    if [[ :$HARDTACK_PATH: == *:\"$folder\":* ]]; then passed=1\n"
    "    elif [[ $passed || :" DEFAULT_PATH ": == *:\"$folder\":* ]]; then\n"
    "      passed=1 after+=:$folder\n"
    "    else before+=$folder:; fi\n"
    "  done\n"
    "  export PATH=$before$HARDTACK_PATH$after\n"
    "}\n"
    "hardtack_login; unset -f hardtack_login; unset HARDTACK_LOGIN HARDTACK_PATH";

static bool is_bash_with(const struct list *argv, const char *first, const char *second)
{
    return argv->count >= 3 && text_equal(argv->items[0], "/bin/bash") &&
           text_equal(argv->items[1], first) && text_equal(argv->items[2], second);
}

void login_keep_path(const char *path, struct list *argv, struct list *env)
{
    if (!path || text_equal(path, DEFAULT_PATH))
        return;
    if (argv->count > 3 && is_bash_with(argv, "-l", "-c")) {
        auto_free char *command = argv->items[3];
        argv->items[3] = text_format(BEFORE_COMMAND "%s", command);
    } else if (argv->count == 3 && is_bash_with(argv, "-i", "-l")) {
        const char *own = pairs_get(env, "PROMPT_COMMAND");
        auto_free char *both = own ? text_format(BEFORE_COMMAND "%s", own) : NULL;
        pairs_set(env, "PROMPT_COMMAND", both ? both : HOOK);
    } else {
        return;
    }
    pairs_set(env, "HARDTACK_PATH", path);
    pairs_set(env, "HARDTACK_LOGIN", script);
}

const char *login_original(const char *argument)
{
    const char *command = text_after(argument, BEFORE_COMMAND);
    return command ? command : argument;
}
