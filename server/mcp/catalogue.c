/* What a model is told of each tool. */
#include "server/mcp/tools.h"

#define AS_TEXT(number) #number
#define VALUE_AS_TEXT(name) AS_TEXT(name)

#define RUN_TIMEOUT_MAX_SECONDS 86400
/* The largest that every client's numbers hold exactly. */
#define OFFSET_MAX ((json_int_t)1 << 53)
#define DEPTH_MAX 64
#define COPIES_MAX 64

#define SANDBOX_ID                                                                                 \
    {                                                                                              \
        "sandbox_id", PARAMETER_TEXT, "Leave it out for the default sandbox."                      \
    }
#define TIMEOUT                                                                                    \
    {                                                                                              \
        "timeout_seconds", PARAMETER_NUMBER,                                                       \
            "It is stopped after this long. Default: " VALUE_AS_TEXT(RUN_TIMEOUT_SECONDS) ".",     \
            .least = 1, .most = RUN_TIMEOUT_MAX_SECONDS                                            \
    }
#define PATH_RULE "Absolute, or relative to the sandbox's working folder; ~ is the home."

#define ENCODINGS "text, base64"

static const struct parameter command_parameters[] = {
    {"command", PARAMETER_TEXT, "The command line, or a script of several lines.",
     .is_required = true},
    {"cwd", PARAMETER_TEXT, "The folder to run in. Default: the sandbox's working folder."},
    {"stdin", PARAMETER_DATA, "Its standard input. Default: none."},
    TIMEOUT,
    SANDBOX_ID,
    {0},
};

static const struct parameter code_parameters[] = {
    {"code", PARAMETER_TEXT, "The source to run.", .is_required = true},
    {"language", PARAMETER_TEXT, "Default: python.", .choices = "python, javascript, bash"},
    TIMEOUT,
    SANDBOX_ID,
    {0},
};

static const struct parameter read_parameters[] = {
    {"path", PARAMETER_TEXT, PATH_RULE, .is_required = true},
    {"offset", PARAMETER_NUMBER, "The byte to start at. Default: 0.", .most = OFFSET_MAX},
    {"encoding", PARAMETER_TEXT, "base64 gives any file's exact bytes. Default: text.",
     .choices = ENCODINGS},
    SANDBOX_ID,
    {0},
};

static const struct parameter write_parameters[] = {
    {"path", PARAMETER_TEXT, PATH_RULE, .is_required = true},
    {"content", PARAMETER_DATA, "All that the file is to hold.", .is_required = true},
    {"encoding", PARAMETER_TEXT, "How content is written down. Default: text.",
     .choices = ENCODINGS},
    SANDBOX_ID,
    {0},
};

static const struct parameter list_parameters[] = {
    {"path", PARAMETER_TEXT, PATH_RULE " Default: the working folder."},
    {"depth", PARAMETER_NUMBER, "How many levels of folders to show. Default: 1.", .least = 1,
     .most = DEPTH_MAX},
    SANDBOX_ID,
    {0},
};

static const struct parameter create_parameters[] = {
    {"template", PARAMETER_TEXT,
     "One of those that list_sandboxes names. Default: that of the default sandbox."},
    {0},
};

static const struct parameter fork_parameters[] = {
    {"count", PARAMETER_NUMBER, "How many copies. Default: 1.", .least = 1, .most = COPIES_MAX},
    SANDBOX_ID,
    {0},
};

static const struct parameter kill_parameters[] = {SANDBOX_ID, {0}};
static const struct parameter no_parameters[] = {{0}};

const struct tool tools[] = {
    {"run_command", "Run a command", tool_run_command, EFFECT_ANY,
     "Runs a shell command in a Linux sandbox, with bash if there is one, and returns its output "
     "and any exit status other than 0. Files stay from call to call; shell variables and `cd` do "
     "not. To leave a server running, end the command with `>/tmp/log 2>&1 &`. The middle of a "
     "long output is cut, so send such output to a file.",
     command_parameters},
    {"run_code", "Run code", tool_run_code, EFFECT_ANY,
     "Runs code in a Linux sandbox, as a notebook runs a cell: variables and imports stay from "
     "call to call, the value of the last expression is returned with what was printed, and "
     "matplotlib figures come back as images. In a sandbox without a code interpreter it runs as "
     "a script instead, and the result says so.",
     code_parameters},
    {"read_file", "Read a file", tool_read_file, EFFECT_READS,
     "Reads a file of a sandbox. A PNG, JPEG, GIF or WebP file comes back as an image. A long file "
     "comes in parts, each of which gives the offset of the next.",
     read_parameters},
    {"write_file", "Write a file", tool_write_file, EFFECT_DESTROYS,
     "Creates or replaces a file in a sandbox, and makes the folders above it.", write_parameters},
    {"list_files", "List files", tool_list_files, EFFECT_READS,
     "Lists a folder of a sandbox, one entry a line: folders end in /, files have their size in "
     "bytes, and links their target.",
     list_parameters},
    {"create_sandbox", "Create a sandbox", tool_create_sandbox, EFFECT_ADDS,
     "Starts a fresh sandbox beside the default one, and returns its sandbox_id. This is needed "
     "only for a second machine or another template.",
     create_parameters},
    {"fork_sandbox", "Fork a sandbox", tool_fork_sandbox, EFFECT_ADDS,
     "Makes independent copies of a sandbox as it is now, with its files, processes and run_code "
     "variables, and returns their ids. Use it to keep a state to come back to, or to try several "
     "approaches from one starting point.",
     fork_parameters},
    {"list_sandboxes", "List sandboxes", tool_list_sandboxes, EFFECT_READS,
     "Lists this session's sandboxes, with their template and network, and the templates that "
     "create_sandbox can use.",
     no_parameters},
    {"kill_sandbox", "Kill a sandbox", tool_kill_sandbox, EFFECT_DESTROYS,
     "Destroys a sandbox with its files and processes. If it was the default one, the next call "
     "without sandbox_id starts a fresh one.",
     kill_parameters},
    {0},
};
